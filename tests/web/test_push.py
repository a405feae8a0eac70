"""Web Push, from a real daemon's inbox to a mock service on loopback."""

import pytest

from roostd.web.push.services import NOBODY
from tests.features.test_push import ask, names
from tests.harness.machine import wait_for
from tests.harness.push_service import HANG, PushService
from tests.harness.web import Web

slow = pytest.mark.slow


@pytest.fixture
def service(daemon):
    return PushService(daemon)


@pytest.fixture
def web(daemon, service):
    return Web(daemon)


def subscribe(device, service, *statuses):
    mailbox = service.mailbox(device.get("/api/push").json["key"], *statuses)
    assert device.post("/api/push/subscribe", mailbox.subscription).json["subscribed"]
    return mailbox


def titles(pushes):
    return names({"message": push["body"]} for push in pushes)


def stored(machine):
    (path,) = machine.state.rglob("push-subscriptions.json")
    assert path.stat().st_mode & 0o777 == 0o600
    return path.read_text()


@slow
def test_each_item_is_pushed_once_across_restarts(daemon, service, web):
    # With nobody subscribed, its push must not be used up.
    tab = ask(daemon, "early")
    phone = web.pair("--read-only")
    mailbox = subscribe(phone, service)
    (push,) = mailbox.wait(1)
    assert push["urgency"] == "high" and push["sub"] == NOBODY and "classified" not in str(push)
    assert daemon.call("inbox.get", item_id=push["item_id"])["item"]["ref"] == tab
    daemon.run("roostctl", "session", "restart")
    ask(daemon, "second")
    mailbox.wait(2)
    web.stop()
    ask(daemon, "third")
    Web(daemon)
    assert titles(mailbox.wait(3)) == ["early", "second", "third"]
    assert "took a push" in web.log() and "s3cret" not in web.log()


@slow
def test_a_bad_service_holds_up_only_its_own_device(daemon, service, web):
    phones = [web.pair() for _ in range(4)]
    hung, gone, busy, sound = (
        subscribe(phone, service, *statuses)
        for phone, statuses in zip(phones, ([HANG], [410], [503], []), strict=True)
    )
    ask(daemon, "first")
    assert titles(busy.wait(2)) == ["first", "first"]
    ask(daemon, "second")
    assert titles(sound.wait(2)) == ["first", "second"]
    assert hung.wait(1) and len(gone.wait(1)) == 1
    wait_for(lambda: not phones[1].get("/api/push").json["subscribed"])
    assert [it.get("/api/push").json["subscribed"] for it in phones] == [True, False, True, True]


@slow
def test_pushes_end_with_the_login(daemon, service, web):
    phones = revoked, leaving, muted, paired_twice, _ = [web.pair() for _ in range(5)]
    *ended, kept = [subscribe(phone, service) for phone in phones]
    daemon.run("roost", "web", "revoke", revoked.id)
    leaving.post("/api/logout")
    muted.post("/api/push/unsubscribe")
    paired_twice.pair(web.code())
    paired_twice.post("/api/logout")
    wait_for(lambda: stored(daemon).count("endpoint") == 1)
    ask(daemon, "first")
    assert kept.wait(1) and not any(mailbox.posts for mailbox in ended)


def test_a_test_push_says_why_it_failed(daemon, service, phone):
    assert phone.post("/api/push/test").refusal == (409, "not-subscribed")
    mailbox = subscribe(phone, service, 201, 302, 307, 403, 404)
    assert phone.post("/api/push/test").status == 200
    assert mailbox.wait(1)[0]["title"] == "roost test"
    for words in ("HTTP 302", "HTTP 307", "web-push-contact", "forgotten", "Pushes are off"):
        assert words in phone.post("/api/push/test").json["error"]["message"]
    subscribe(phone, service)
    daemon.configure("")
    assert "no longer in web-push-services" in phone.post("/api/push/test").json["error"]["message"]
    assert service.paths == ["/s3cret-0"] * 5


def test_an_unsound_subscription_is_refused(service, phone):
    sound = service.mailbox("").subscription
    for change, code in [
        ({"endpoint": f"http://{service.name}/a"}, "unknown-service"),
        ({"endpoint": f"https://me@{service.name}/a"}, "unknown-service"),
        ({"keys": sound["keys"] | {"p256dh": "AAAA"}}, "invalid-keys"),
        ({"keys": None}, "bad-request"),
    ]:
        assert phone.post("/api/push/subscribe", sound | change).refusal == (400, code)
    assert not phone.get("/api/push").json["subscribed"] and not service.paths
