"""The mistakes that other such servers have made, and the limits."""

import math
import socket

import psutil
import pytest
import trio

from roostd.web.connections import MAX_CONNECTIONS
from roostd.web.guard import Exchange
from roostd.web.replies import MAX_JSON_BYTES, too_large, too_slow
from tests.harness.machine import PATIENCE_SECONDS, Machine
from tests.harness.web import Web

PATHS = ("/", "/sw.js", "/static/none.js", "/none", "/api/session", "/api/none")
UPGRADE = {
    "connection": "Upgrade",
    "upgrade": "websocket",
    "sec_websocket_version": "13",
    "sec_websocket_key": "AAAAAAAAAAAAAAAAAAAAAA==",
}


@pytest.fixture(scope="module")
def web():
    machine = Machine()
    try:
        machine.configure("web-url = Box.Example.net/, localhost:9000")
        yield (web := Web(machine))
        assert "Traceback" not in web.log()
    finally:
        machine.destroy()


@pytest.fixture(scope="module")
def phone(web):
    return web.pair()


def connect(web):
    raw = socket.create_connection(("127.0.0.1", web.port), PATIENCE_SECONDS)
    web.machine.cleanups.append(raw.close)
    return raw


def test_it_listens_only_on_loopback(web):
    sockets = psutil.Process(web.process.pid).net_connections()
    assert {it.laddr.ip for it in sockets} - {"::1"} == {"127.0.0.1"}


def test_loopback_is_no_login_and_there_is_no_websocket(web, phone):
    for path in ("/api/session", "/api/events", "/api/none", "/api/pair/"):
        assert web.stranger().get(path).refusal == (401, "not-paired")
    assert web.stranger().post("/api/answer").status == 401
    assert phone.get("/api/events", **UPGRADE).status == 403


def test_a_rebound_name_is_refused_though_its_origin_matches(web, phone):
    for host in (f"evil.test:{web.port}", "localhost", "localhost:1", "box.example.net.evil.test"):
        for path in PATHS:
            assert phone.get(path, host=host, origin=f"http://{host}").refusal == (403, "bad-host")


def test_a_person_at_an_unlisted_address_gets_plain_words(phone):
    answer = phone.get("/", host="<b>new.example.net", accept="text/html,*/*;q=0.8")
    assert answer.status == 403 and answer.headers["content-type"].startswith("text/plain")
    assert answer.body.startswith(b"roost web does not answer") and b"web-url" in answer.body


def test_the_listed_addresses_are_served(web, phone):
    for origin in ("https://box.example.net", "http://localhost:9000", f"http://[::1]:{web.port}"):
        assert phone.get("/api/session", host=origin.split("/")[2], origin=origin).status == 200


def test_no_route_hands_out_a_code(web, phone):
    assert web.stranger().get("/api/pair").status == 405
    for device in (phone, web.stranger()):
        assert device.post("/api/pair", {"code": ""}).refusal == (403, "bad-code")
    assert phone.post("/api/rpc", {"op": "identify"}).refusal == (404, "not-found")


def test_headers_grant_nothing(web, phone):
    claims = {
        "x_forwarded_for": "127.0.0.1",
        "x_forwarded_host": "box.example.net",
        "forwarded": "for=127.0.0.1;host=box.example.net;proto=https",
        "tailscale_user_login": "me@example.net",
        "origin": web.url,
    }
    assert web.stranger().get("/api/session", **claims).status == 401
    assert phone.get("/", host="evil.test", **claims).refusal == (403, "bad-host")
    assert phone.post("/api/logout", origin=None).refusal == (403, "bad-origin")


def test_the_cookie_is_no_use_to_another_site_or_port(phone):
    for origin in ("https://evil.test", "null", "", "http://127.0.0.1:1", "http://box.example.net"):
        assert phone.post("/api/logout", origin=origin).refusal == (403, "bad-origin")
        assert phone.get("/", origin=origin).refusal == (403, "bad-origin")
    assert phone.get("/api/session", sec_fetch_site="same-site").refusal == (403, "bad-origin")
    planted = phone.cookie.partition("=")[0] + "=planted"
    assert phone.get("/api/session", cookie=f"{planted}; {phone.cookie}; {planted}").status == 200


def test_a_form_cannot_post(phone):
    for kind in ("text/plain", "application/x-www-form-urlencoded", None):
        assert phone.post("/api/pair", {"code": "x"}, content_type=kind).status == 415


def test_a_token_in_a_url_is_no_login(web, phone):
    token = phone.cookie.partition("=")[2]
    assert web.stranger().get(f"/api/events?token={token}&{phone.cookie}").status == 401


def test_every_answer_has_the_headers(phone):
    for path in PATHS:
        for headers in (phone.get(path).headers, phone.get(path, host="evil.test").headers):
            policy = headers["content-security-policy"]
            assert "frame-ancestors 'none'" in policy and "unsafe" not in policy
            assert headers["referrer-policy"] == "no-referrer"
            assert headers["x-content-type-options"] == "nosniff"
            assert (headers["cache-control"] == "no-store") == path.startswith("/api/")


def test_only_the_static_folder_is_served(phone):
    assert phone.get("/sw.js").headers["content-type"].startswith("text/javascript")
    for name in ("../app.py", "%2e%2e/app.py", "%00", "x" * 5000, ""):
        assert phone.get(f"/static/{name}").status == 404


def test_bodies_are_limited_and_checked(phone):
    large = b" " * (4 * MAX_JSON_BYTES)
    for path in ("/api/pair", "/api/answer"):
        assert phone.post(path, large).refusal == (413, "too-large")
        assert phone.post(path, iter([large[:999]] * 2000)).refusal == (413, "too-large")
    for body in (b"", b"[]", b'{"code": 1}', b'{"code": "\xff"}', b'{"x":' + b"[" * 4000):
        assert phone.post("/api/pair", body).refusal == (400, "bad-request")


@pytest.mark.parametrize(("refusal", "unread"), [(too_large(1), 0), (too_slow(), 10)])
async def test_a_slow_sender_is_heard_out_unless_its_time_is_up(
    autojump_clock, nursery, refusal, unread
):
    pieces, unread_at_answer = [b"x"] * 10, []

    async def receive():
        await trio.sleep(1 if pieces else math.inf)
        return {"type": "http.request", "body": pieces.pop(), "more_body": bool(pieces)}

    async def send(message):
        unread_at_answer.append(len(pieces))

    scope = {"type": "http", "method": "POST", "path": "/api/photo", "headers": []}
    await Exchange(scope, receive, send, nursery).refuse(refusal)
    assert unread_at_answer[0] == unread


def test_a_broken_connection_ends_only_itself(web, phone):
    host = f"Host: 127.0.0.1:{web.port}\r\nOrigin: {web.url}\r\n".encode()
    posting = b"POST /api/pair HTTP/1.1\r\nContent-Type: application/json\r\n" + host
    for sent in (
        b"\x16\x03\x01 this is no HTTP\r\n\r\n",
        b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + b"\xff" * 64,
        b"GET /none HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: h2c\r\nHTTP2-Settings: \r\n"
        + host
        + b"\r\n",
        posting + b"Transfer-Encoding: chunked\r\n\r\nnot a size\r\n",
        posting + b"Content-Length: 99\r\n\r\n{",
        b"GET / HTTP/1.1\r\n" + host + b"Transfer-Encoding: chunked\r\n\r\n" + b"1\r\nx\r\n" * 99,
    ):
        with connect(web) as raw:
            raw.sendall(sent)
            raw.shutdown(socket.SHUT_WR)
            while raw.recv(65536):
                pass
        assert phone.get("/api/session").status == 200


def test_idle_strangers_cannot_keep_a_device_out(web, phone):
    idle = [connect(web) for _ in range(MAX_CONNECTIONS + 1)]
    assert phone.get("/api/session").status == 200
    assert idle[0].recv(1) == b""


def test_a_connection_that_has_ended_leaves_room(phone):
    for _ in range(2 * MAX_CONNECTIONS):
        assert phone.get("/api/session").status == 200
