import pytest

from roost_protocol import attach
from roost_protocol.timed_input import PASTE_END, PASTE_START, Gate, Sender
from tests.harness.terminal import Terminal
from tests.hosts.conftest import connect
from tests.ui.conftest import Ui

HOST_AHEAD = 98765.0


class Link:
    """Both ends, in made-up time."""

    def __init__(self, delay):
        self.delay, self.now, self.typed = delay, 0.0, b""
        self.thaws_at, self._flying = 0.0, []
        self.sender, self._gate = Sender(0.0, timed=True), Gate(HOST_AHEAD + delay)
        self.now = 2 * delay
        self._send("host", self.sender.take_reply(HOST_AHEAD + delay, self.now))

    def type(self, keys, *, extra_delay=0.0):
        self._send("host", self.sender.type(keys, self.now), extra_delay)

    def run(self, seconds):
        end = self.now + seconds
        while self._flying and min(it[0] for it in self._flying) <= end:
            self._flying.sort(key=lambda it: it[0])
            self.now, to, data = self._flying.pop(0)
            if to == "host":
                self._gate.heard(len(data), HOST_AHEAD + self.now)
            for _, payload in attach.FrameSplitter().feed(data):
                if to == "host":
                    self.typed += self._gate.admit(payload)
                    self._send("client", self._gate.beat(HOST_AHEAD + self.now))
                else:
                    self._send("host", self.sender.take_beat(payload, self.now))
        self.now = end

    def _send(self, to, data, extra_delay=0.0):
        if data:
            self._flying.append((max(self.now, self.thaws_at) + self.delay + extra_delay, to, data))


@pytest.mark.parametrize("delay", [0.01, 1.5, 3])
@pytest.mark.parametrize("idle", [20, 86400])
def test_a_slow_link_loses_nothing_and_a_frozen_one_loses_the_whole_line(delay, idle):
    link = Link(delay)
    link.type(b"a")
    link.run(idle)
    link.type(b"b")
    link.run(idle)
    assert (link.typed, link.sender.take_dropped()) == (b"ab", False)
    for _ in range(2):
        link.thaws_at = link.now + 4
        link.type(b"echo ")
        link.run(3.9)
        link.type(b"reboot\r")
        link.run(30)
        assert (link.typed, link.sender.take_dropped()) == (b"ab", True)
    link.type(b"c")
    link.run(30)
    assert (link.typed, link.sender.unconfirmed) == (b"abc", False)


def test_input_that_waits_behind_more_input_is_not_stale():
    link = Link(0.01)
    for place in range(20):
        link.type(b"x", extra_delay=place)
    link.run(30)
    assert link.typed == b"x" * 20


def test_a_paste_that_is_cut_is_closed_and_its_rest_is_not_typed():
    link = Link(0.01)
    link.type(PASTE_START + b"one")
    link.run(1)
    link.thaws_at = link.now + 4
    for piece in (b"two", b"three", b"four\r" + PASTE_END, b"key"):
        link.type(piece)
        link.run(2.5 if piece == b"two" else 1.6)
    assert link.typed == PASTE_START + b"one" + PASTE_END + b"key"


def test_keys_typed_on_a_frozen_link_never_arrive(fleet):
    client, host = fleet.client, fleet.host
    tab = host.open("sh", "-c", "echo ready; cat")
    attached = Terminal(client, "roost", "--host", "box", "attach", tab)
    ui = Ui(client)
    ui.wait_focus("1")
    ui.wait_text("BOX")
    client.call("ui.show", ref=f"box:{tab}")
    for terminal, keys in ((ui, "one "), (attached, "two ")):
        terminal.wait_text("ready")
        terminal.type(keys)
        terminal.wait_text(keys.strip())
    fleet.relay.state = "held"
    for terminal in (ui, attached):
        terminal.type("stale\r")
    for terminal in (ui, attached):
        terminal.wait_text("eys dropped")
    fleet.relay.state = "open"
    for terminal, key in ((ui, "%"), (attached, "&")):
        terminal.press_until(key, key)
    assert "stale" not in host.screen(tab)


@pytest.mark.slow
def test_a_slow_link_loses_no_key(fleet):
    tab = fleet.host.open("sh", "-c", "echo ready; cat")
    attached = Terminal(fleet.client, "roost", "attach", f"box:{tab}")
    attached.wait_text("ready")
    fleet.relay.delay_seconds = 1.2
    for keys in ("a", "ab", "abc"):
        attached.type(keys[-1])
        attached.wait_text(f"\n{keys}")


@pytest.mark.slow
def test_a_host_of_the_first_release_takes_keys_and_spawns(new_machine, release):
    client, host = new_machine(), new_machine().install(release.scripts)
    connect(client, host)
    done = client.run("roost", "spawn", "--host", "box", "--", "sh", "-c", "echo ready; cat")
    assert "roost host update box" in done.stderr
    attached = Terminal(client, "roost", "attach", done.stdout.strip())
    attached.wait_text("ready")
    attached.type("hello")
    attached.wait_text("hello")
