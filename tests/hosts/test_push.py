from tests.features.test_push import ask, idle_seconds, keep_typing, names, push_check
from tests.harness.machine import wait_for
from tests.harness.ntfy import Faulty, Ntfy
from tests.harness.terminal import Terminal


def test_a_desk_and_its_host_send_one_push_between_them(fleet):
    desk, host = fleet.client, fleet.host
    ntfy = Ntfy(host)
    lines = f"push-url = {ntfy.url}\npush-after-seconds = 6\n"
    desk.configure(lines)
    tab = ask(host, "by-desk")
    assert ntfy.wait(1)[0]["message"].endswith(f"(box:{tab})")

    host.configure(lines)
    terminal = Terminal(desk, "roost", "attach", "1")
    terminal.wait(lambda: terminal.screen.mode(1004))
    terminal.type("x")
    wait_for(lambda: idle_seconds(host) < 3600)
    desk.call("client.typed")
    ask(host, "by-either")
    keep_typing(terminal, 7.5)
    assert names(ntfy.messages()) == ["by-desk"]
    ntfy.wait(2)

    # A desk that is stopped between its claim and its release would have the push sent twice.
    desk.configure(f"push-url = {ntfy.url}\npush-after-seconds = 3600\n")
    ask(host, "by-host")
    desk.stop()
    desk.configure(lines)
    ntfy.wait(3)
    desk.start()
    wait_for(lambda: desk.call("host.status")["hosts"][0]["state"] == "connected")
    ask(desk, "last")
    assert names(ntfy.wait(4)) == ["by-desk", "by-either", "by-host", "last"]


def test_a_host_sends_what_its_desk_could_not(fleet):
    desk, host = fleet.client, fleet.host
    ntfy, refusing = Ntfy(host), Faulty(desk, 403)
    desk.configure(f"push-url = {refusing.url}\n")
    ask(host, "refused")
    wait_for(lambda: push_check(desk)["status"] == "warn")
    host.configure(f"push-url = {ntfy.url}\n")
    host.run("roostctl", "session", "restart")
    assert names(ntfy.wait(1)) == ["refused"]
