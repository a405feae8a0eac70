"""The process: starting it, its settings, the daemon's own, and a proxy before it."""

import http.client
import re
import socket
import ssl
import sys
from contextlib import closing, suppress

import pytest

from roost_protocol import RoostError
from roostd.web import setup
from roostd.web.addresses import parse_public
from tests.harness.machine import PATIENCE_SECONDS, REPOSITORY, is_running, program, wait_for
from tests.harness.ports import own_port
from tests.harness.web import Device, Web


def answers(port):
    """It listens earlier, before it has told doctor of itself."""
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE_SECONDS)
    with closing(connection), suppress(ConnectionError):
        connection.request("HEAD", "/")
        with connection.getresponse() as response:
            return response.status == 200


def servers(machine):
    return [it.pid for it, argv in machine.commands().items() if "roostd.web" in argv]


def doctor(machine):
    return machine.run("roost", "doctor", "-v", check=False).stdout


@pytest.mark.parametrize(
    ("typed", "origins"),
    [
        ("box.ts.net", "https://box.ts.net"),
        ("HTTPS://Box.TS.net.:443/#/", "https://box.ts.net"),
        ("“https://box.ts.net:8443/”,", "https://box.ts.net:8443"),
        ("<https://bücher.example>", "https://xn--bcher-kva.example"),
        ("a.net, localhost:9000 [::1]:9", "https://a.net http://localhost:9000 http://[::1]:9"),
    ],
)
def test_the_public_address_as_people_type_it(typed, origins):
    assert [it.origin for it in parse_public(typed)] == origins.split()


@pytest.mark.parametrize(
    ("typed", "why"),
    [
        ("https://a.net/roost", "at the root"),
        ("http://192.168.1.5:7667", "in the clear"),
        ("*.ts.net", "wildcards"),
        ("https://me:secret@a.net", "`a.net`, with a user name"),
        *((bad, "not an address") for bad in ("https//a.net", "https:/a.net", "a.net:x", "8080")),
        *((bad, "not an address") for bad in ("ftp://a.net", "https://", "a..net", "[::1", "on")),
    ],
)
def test_an_address_that_cannot_work_is_refused(typed, why):
    with pytest.raises(RoostError, match=why):
        parse_public(typed)


@pytest.mark.parametrize(
    ("mark", "command"),
    [("none", "pip install"), ("pipx_metadata.json", "pipx"), ("uv-receipt.toml", "uv tool")],
)
def test_without_the_extra_the_error_has_the_install_command(monkeypatch, tmp_path, mark, command):
    (tmp_path / mark).touch()
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    monkeypatch.setitem(sys.modules, "starlette", None)
    with pytest.raises(RoostError, match=rf"run `{command}[^`]*\[web\]"):
        setup.require_extra()


def test_a_taken_port_and_a_second_server_are_refused(daemon):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = daemon.run("roost", "web", "--port", taken.getsockname()[1], check=False)
    assert done.returncode == 1 and "is taken; choose another" in done.stderr
    web = Web(daemon)
    done = daemon.run("roost", "web", "--port", 0, check=False)
    assert done.returncode == 1 and f"already running at {web.url}" in done.stderr
    assert not web.log()


def test_a_server_under_an_agent_says_so(daemon):
    assert "under an agent" in Web(daemon, CLAUDECODE="1").log()
    assert "cannot answer dialogs" in doctor(daemon)


@pytest.mark.slow
def test_the_daemons_server_neither_doubles_nor_is_left_behind(machine):
    port = own_port(machine)
    machine.configure(f"web = on\nweb-port = {port}\n")

    def next_server(*earlier):
        wait_for(lambda: not any(map(is_running, earlier)) and answers(port), machine.log)
        (pid,) = servers(machine)
        return pid

    machine.start()
    pid = next_server()
    assert f"port {port}, pid {pid}" in doctor(machine)
    machine.run("roostctl", "session", "restart")
    pid = next_server(pid)
    for victim in (pid, machine.pid()):
        machine.run("sh", "-c", f"kill -9 {victim}")
        pid = next_server(pid)
    machine.stop()
    wait_for(lambda: not servers(machine))


@pytest.mark.slow
def test_doctor_says_why_the_daemons_server_is_not_running(machine):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        machine.configure(f"web = on\nweb-port = {taken.getsockname()[1]}\n")
        machine.start()
        wait_for(lambda: "the web server did not start" in machine.log())
    assert "is taken" in doctor(machine)


@pytest.mark.slow
def test_behind_nginx_with_tls_and_across_a_restart(daemon):
    port, home = own_port(daemon), daemon.home
    origin = f"https://roost.example.com:{port}"
    daemon.configure(f"web-url = {origin}")
    web = Web(daemon)
    daemon.run(
        *(program("openssl"), "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "1"),
        *("-subj", "/CN=roost.example.com", "-addext", "subjectAltName=IP:127.0.0.1"),
        *("-keyout", "key.pem", "-out", "fullchain.pem"),
    )
    site = re.search(r"```nginx\n(.*?)```", (REPOSITORY / "docs/web.md").read_text(), re.S)[1]
    site = site.replace("listen 443", f"listen 127.0.0.1:{port}").replace(":7667", f":{web.port}")
    site = site.replace("/etc/ssl/roost", str(home))
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    scratch = "".join(f"{kind}_temp_path {home}/{kind};" for kind in kinds)
    config = f"daemon off; master_process off; pid {home}/nginx.pid; events {{}}"
    path = daemon.write("nginx.conf", f"{config} http {{ access_log off; {scratch} {site} }}")
    nginx = daemon.popen(program("nginx"), "-e", "stderr", "-p", home, "-c", path)
    wait_for(lambda: nginx.poll() is not None or (home / "nginx.pid").exists())
    assert nginx.poll() is None, nginx.stderr.read()

    trust = ssl.create_default_context(cafile=home / "fullchain.pem")
    options = {"context": trust, "timeout": PATIENCE_SECONDS}
    phone = Device(
        daemon, origin, lambda: http.client.HTTPSConnection("127.0.0.1", port, **options)
    )
    minted = daemon.json("roost", "web", "pair")
    assert minted["url"] == f"{origin}/#/pair/{minted['code']}"
    assert phone.get("/api/session").status == 401
    assert "Secure" in phone.pair(minted["code"]).headers["set-cookie"].split("; ")
    assert phone.get("/", host="evil.test").refusal == (403, "bad-host")
    events = phone.stream("/api/events")
    events.next("snapshot")
    daemon.run("roostctl", "session", "restart")
    daemon.report(daemon.open("cat"), "claim", lifecycle="working")
    next(data for _, data in events if data.get("agents"))
    daemon.run("roost", "web", "revoke", phone.id)
    list(events)
    assert phone.get("/api/session").status == 401
