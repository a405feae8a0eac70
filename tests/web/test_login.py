"""Pairing, devices and revoking."""

import json
import re
import stat
import time

import pytest
import segno

from roost_protocol import RoostError
from roostd.web.connections import MAX_CONNECTIONS
from roostd.web.login import store
from roostd.web.login.routes import GUESSES_AT_ONCE
from roostd.web.login.store import Logins
from roostd.web.login.visits import MAX_STREAMS_A_DEVICE
from tests.harness.web import Web


@pytest.mark.parametrize(
    "retype",
    [
        str.lower,
        lambda code: code.replace("-", ""),
        lambda code: f" {code.replace('-', ' ')}\n",
        lambda code: code.replace("-", "—"),
        lambda code: code.replace("0", "o").replace("1", "l"),
    ],
)
def test_a_code_works_once_however_it_is_typed(tmp_path, monkeypatch, retype):
    monkeypatch.setattr(store, "new_code", lambda: "A0B1-C2D3")
    logins = Logins(tmp_path)
    code, _ = logins.mint(read_only=False)
    assert logins.redeem(retype(code), "phone", "")
    assert not logins.redeem(code, "phone", "")


def test_a_code_expires(tmp_path, monkeypatch):
    logins = Logins(tmp_path)
    code, expires_at = logins.mint(read_only=False)
    monkeypatch.setattr(time, "time", lambda: expires_at + 1)
    assert not logins.redeem(code, "phone", "")


def test_devices_are_limited(tmp_path):
    logins = Logins(tmp_path)
    spare, _ = logins.mint(read_only=False)
    for _ in range(store.MAX_DEVICES):
        logins.redeem(logins.mint(read_only=False)[0], "phone", "")
    with pytest.raises(RoostError, match="roost web revoke"):
        logins.redeem(spare, "one more", "")
    with pytest.raises(RoostError, match="give an id"):
        logins.revoke("phone")
    logins.revoke(logins.devices()[0].id)
    assert logins.redeem(spare, "one more", "")


def test_the_qr_code_holds_the_address_and_the_code(web):
    shown = web.machine.run("roost", "web", "pair").stdout
    code = re.search(r"^    (\w{4}-\w{4})$", shown, re.M)[1]
    lines = [line for line in shown.splitlines() if line.startswith("█")]
    dark = [[int(char not in light) for char in line] for line in lines for light in ("█▀", "█▄")]
    wanted = segno.make_qr(f"{web.url}/#/pair/{code}").matrix_iter(border=3)
    assert dark[:-1] == [list(row) for row in wanted]


def test_the_cookie_is_strict_and_only_hashes_are_stored(web):
    phone, code, unused = web.stranger(), web.code(), web.code()
    attributes = set(phone.pair(code, "my\x1b[2J phone").headers["set-cookie"].split("; "))
    assert {"HttpOnly", "SameSite=strict", "Path=/api/"} <= attributes
    assert "Secure" not in attributes
    listed = web.machine.json("roost", "web", "devices")
    assert [it["id"] for it in listed["devices"]] == [phone.id]
    assert "\x1b" not in listed["devices"][0]["name"] and "hash" not in listed["devices"][0]
    files = list((web.machine.state / "web").iterdir())
    assert {stat.S_IMODE(path.stat().st_mode) for path in files} == {0o600}
    kept = "".join(path.read_text() for path in files) + web.log() + web.machine.log()
    kept += json.dumps(list(web.machine.commands().values()))
    for secret in (phone.cookie.partition("=")[2], code, unused, unused.replace("-", "")):
        assert secret not in kept


def test_a_guesser_is_slowed_and_locks_nobody_out(web, phone):
    guesser, code = web.stranger(), web.code()
    tries = [guesser.post("/api/pair", {"code": "wrong"}) for _ in range(3 * GUESSES_AT_ONCE)]
    assert tries[0].refusal == (403, "bad-code")
    assert sum(it.status == 429 and "retry-after" in it.headers for it in tries) > GUESSES_AT_ONCE
    assert phone.get("/api/session").status == 200
    web.pair()
    web.stranger().pair(code)


def test_an_agent_cannot_pair(daemon):
    done = daemon.run("roost", "web", "pair", check=False, CLAUDECODE="1")
    assert done.returncode == 1 and "ask the user" in done.stderr and not done.stdout
    assert not (daemon.state / "web/devices.json").exists()


def test_a_read_only_device_can_only_look(web):
    phone = web.pair("--read-only")
    assert phone.get("/api/session").json["device"]["read_only"]
    for path in ("/api/answer", "/api/spawn", "/api/photo", "/api/an-action-of-the-future"):
        assert phone.post(path).refusal == (403, "read-only")
    assert phone.get("/api/choices?directory=/").refusal == (403, "read-only")
    assert "Max-Age=0" in phone.post("/api/logout").headers["set-cookie"]
    assert phone.get("/api/session").refusal == (401, "not-paired")


def test_pairing_again_ends_the_browsers_old_login(web, phone):
    old, events = phone.cookie, phone.stream("/api/events")
    assert phone.post("/api/pair", {"code": "wrong"}).status == 403
    assert phone.get("/api/session").status == 200
    phone.pair(web.code("--read-only"))
    assert phone.get("/api/session", cookie=old).status == 401
    assert [it["id"] for it in web.machine.json("roost", "web", "devices")["devices"]] == [phone.id]
    list(events)


def test_a_sign_out_that_cannot_be_saved_says_so(web, phone):
    (lock := web.machine.state / "web/devices.lock").unlink()
    lock.mkdir()
    assert phone.post("/api/logout").refusal == (507, "not-saved")
    assert phone.get("/api/session").status == 200


def test_a_revoked_devices_connections_give_way(web, phone):
    def ask(connection):
        connection.request("GET", "/api/session", headers={"cookie": phone.cookie})
        with connection.getresponse() as response:
            response.read()
            return response.status

    other, held = web.pair(), [web.connect() for _ in range(MAX_CONNECTIONS)]
    web.machine.cleanups += [it.close for it in held]
    assert set(map(ask, held)) == {200}
    Logins(web.machine.state / "web").revoke(phone.id)
    assert set(map(ask, held)) == {401}
    assert other.get("/api/session").status == 200


def test_revoking_ends_that_devices_streams_and_no_others(web, phone):
    other = web.pair(name="tablet")
    ended, kept = phone.stream("/api/events"), other.stream("/api/events")
    ended.next("snapshot")
    kept.next("snapshot")
    web.machine.run("roost", "web", "revoke", phone.id)
    list(ended)
    assert phone.get("/api/events").refusal == (401, "not-paired")
    web.machine.report(web.machine.open("cat"), "claim", lifecycle="working")
    kept.next("change", lambda change: change.get("agents"))


def test_the_oldest_stream_gives_way(phone):
    streams = [phone.stream("/api/events") for _ in range(MAX_STREAMS_A_DEVICE + 1)]
    list(streams[0])
    streams[-1].next("snapshot")


def test_logins_outlast_the_server_and_can_be_revoked_without_it(web, phone):
    other, machine = web.pair(name="tablet"), web.machine
    assert web.stop() == 0
    machine.run("roost", "web", "revoke", "Tablet")
    assert "phone" in machine.run("roost", "web", "devices").stdout
    assert "lists them" in machine.run("roost", "web", "revoke", "x", check=False).stderr
    Web(machine, web.port)
    assert (phone.get("/api/session").status, other.get("/api/session").status) == (200, 401)


def test_a_damaged_list_lets_nobody_in_and_is_left_alone(web, phone):
    (path := web.machine.state / "web/devices.json").write_text("{")
    assert phone.get("/api/session").refusal == (503, "no-devices")
    assert web.stranger().post("/api/pair", {"code": "x"}).refusal == (503, "no-devices")
    assert "Traceback" not in web.log()
    assert "remove it" in web.machine.run("roost", "web", "pair", check=False).stderr
    assert path.read_text() == "{"
