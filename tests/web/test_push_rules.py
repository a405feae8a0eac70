"""The parts of Web Push that need no server. Nothing here connects anywhere."""

import json

import pytest
from cryptography.hazmat.primitives.asymmetric import ec

from roost_protocol.ops.push import Push
from roostd.web.push import encryption, services
from roostd.web.push.delivery import payload
from roostd.web.push.signing import Signer
from tests.harness.push_service import CURVE, decoded, decrypt

# RFC 8291, section 5 and appendix A.
PLAIN = b"When I grow up, I want to be a watermelon"
SENDER_KEY = "yfWPiYE-n46HLnH0KqZOF1fJJU3MYrct3AELtAQ-oRw"
READER_KEY = "q1dXpw3UpT5VOmu_cf_v6ih07Aems3njxI-JWgLcM94"
P256DH = "BCVxsr7N_eNgVRqvHtD0zTZsEc6-VV-JvLexhqUzORcxaOzi6-AYWXvTBHm4bjyPjs7Vd8pZGH6SRpkNtoIAiw4"
AUTH, SALT = "BTBZMqHH6r4Tts7J_aSIgg", "DGv6ra1nlYgDCS1FRnbzlw"
MESSAGE = (
    "DGv6ra1nlYgDCS1FRnbzlwAAEABBBP4z9KsN6nGRTbVYI_c7VJSPQTBtkgcy27mlmlMoZIIgDll6e3vCYLocInmYWAmS6Tlz"
    "AC8wEqKK6PBru3jl7A_yl95bQpu6cVPTpK4Mqgkf1CXztLVBSt2Ks3oZwbuwXPXLWyouBWLVWGNWQexSgSxsj_Qulcy4a-fN"
)


def private_key(text):
    return ec.derive_private_key(int.from_bytes(decoded(text)), CURVE)


def encrypt(plain):
    reader = encryption.reader_of(P256DH, AUTH)
    return encryption.encrypt(plain, reader, private_key(SENDER_KEY), decoded(SALT))


def test_the_example_of_rfc_8291():
    assert encrypt(PLAIN) == decoded(MESSAGE)
    assert decrypt(decoded(MESSAGE), private_key(READER_KEY), decoded(AUTH)) == PLAIN


def test_any_push_fits_4_kb():
    assert len(encrypt(bytes(encryption.MAX_PLAIN_BYTES))) == 4096
    plain = payload(Push("🐦" * 900, '語"\x01' * 9000, "box:a", "high", "tag"))
    assert len(encrypt(plain)) <= 4096 and json.loads(plain)["item_id"] == "box:a"


@pytest.mark.parametrize(
    ("p256dh", "auth"),
    [("", AUTH), (P256DH[:-2] + "AA", AUTH), (P256DH, AUTH[:-2]), (P256DH, "é" * 22)],
)
def test_unsound_keys(p256dh, auth):
    with pytest.raises(ValueError):
        encryption.reader_of(p256dh, auth)


@pytest.mark.parametrize(
    ("endpoint", "service"),
    [
        ("https://fcm.googleapis.com/fcm/send/a-b:APA91_c", "fcm.googleapis.com"),
        ("https://web.push.apple.com:443/QGx", "web.push.apple.com"),
        ("https://wns2-x.notify.windows.com/w/?token=B%2b%3d", "wns2-x.notify.windows.com"),
        ("https://push.example:8443/a", "push.example:8443"),
        ("https://eu.more.example/a", "eu.more.example"),
        ("https://push.example/a", None),
        ("http://push.example:8443/a", None),
        ("http://fcm.googleapis.com/a", None),
        ("https://fcm.googleapis.com:8443/a", None),
        ("https://me@fcm.googleapis.com/a", None),
        ("https://fcm.googleapis.com@other.example/a", None),
        ("https://other.example\\@fcm.googleapis.com/a", None),
        ("https://other.example#.push.apple.com/a", None),
        ("https://other.example/.push.apple.com/a", None),
        ("https://fcm.googleapis.com.other.example/a", None),
        ("https://notpush.apple.com/a", None),
        ("https://fcm.googleapis.com/a\n", None),
        ("https://fcm.googleapis.com/a b", None),
        ("https://fcm.googleapis.com/é", None),
        pytest.param("https://fcm.googleapis.com/" + "a" * 3000, None, id="long"),
        ("https://127.0.0.1/a", None),
        ("https://[::1]/a", None),
        ("file:///a", None),
        ("", None),
    ],
)
def test_where_a_push_may_go(endpoint, service):
    assert services.service_of(endpoint, "https://Push.example:8443/, *.more.example *") == service


@pytest.mark.parametrize(
    ("chosen", "url", "contact"),
    [
        ("", "https://Desk.tail1.ts.net:8443/", "https://desk.tail1.ts.net"),
        ("", "https://desk.lan, https://me.org", "https://me.org"),
        ("", "Desk.tail1.ts.net", "https://desk.tail1.ts.net"),
        ("", "“bücher.org”", "https://xn--bcher-kva.org"),
        ("MailTo: <me@mail.org>", "", "mailto:me@mail.org"),
        ("Me Myself <me@mail.org>", "", "mailto:me@mail.org"),
        ("me.org", "", "https://me.org"),
        ("http://me.org/@me", "", "https://me.org/@me"),
        ("me@mail.org", "https://desk.tail1.ts.net", "mailto:me@mail.org"),
        ("https://me.org/about", "", "https://me.org/about"),
        *[
            ("", url, services.NOBODY)
            for url in (
                "",
                "https://localhost:8",
                "https://a.local",
                "https://10.0.0.2",
                "http://a.org",
            )
        ],
    ],
)
def test_the_sender_is_never_a_private_name(chosen, url, contact):
    assert services.contact(chosen, url) == contact


@pytest.mark.parametrize("damage", ["", "-----BEGIN PRIVATE KEY-----\nAAAA\n-----END"])
def test_the_key_is_kept_unless_damaged(tmp_path, damage):
    path = tmp_path / "key.pem"
    first = Signer(path).public_key
    assert Signer(path).public_key == first and path.stat().st_mode & 0o777 == 0o600
    path.write_text(damage)
    assert first != Signer(path).public_key == Signer(path).public_key
    assert path.with_suffix(".damaged").read_text() == damage
