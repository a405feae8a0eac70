import base64
import signal
import sys

import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from roostd.terminal.screen import Screen
from roostd.ui.keys import InputSplitter, Paste
from tests.harness.machine import wait_for
from tests.ui.conftest import Ui


def raw_tab(daemon, ui, output=""):
    tab = daemon.open("sh", "-c", "stty raw -echo; echo ready; cat >/dev/null")
    daemon.wait_text(tab, "ready")
    daemon.feed(tab, output)
    daemon.call("tab.focus", tab_id=tab)
    ui.wait_focus(tab)
    ui.wait_text("ready")
    return tab


def expect_input(daemon, ui, tab, expected):
    def received():
        return base64.b64decode(daemon.call("tab.capture_pty_input", tab_id=tab)["data"]).decode()

    wait_for(lambda: ui.pump() or received() == expected, lambda: repr(received()))
    daemon.call("tab.capture_pty_input", tab_id=tab, drain=True)


def test_each_tab_has_its_own_keyboard_modes(daemon, ui):
    kitty = raw_tab(daemon, ui, "\x1b[>3u\x1b[?1h\x1b[>4;2m\x1b[5 q")
    ui.wait(
        lambda: (
            ui.screen.input_modes()[1:] == (3, True)
            and ui.screen.mode(1)
            and ui.screen.cursor()[3] == 5
        )
    )
    keys = "\x1b[13;2u\x1b[13;2:3u\x1bOAé\x1b[27;2;13~"
    ui.type(keys)
    expect_input(daemon, ui, kitty, keys)

    ui.type("\x1b[98;5u\x1b[98;5:3u1\x1b[49;1:3u")  # The prefix and 1, as kitty sends them.
    ui.wait_focus("1")
    ui.wait(lambda: ui.screen.input_modes()[1:] == (0, False) and not ui.screen.mode(1))
    expect_input(daemon, ui, kitty, "")


def test_esc_the_prefix_and_pastes(daemon, ui):
    tab = raw_tab(daemon, ui)
    for typed, received in (
        ("\x1b", "\x1b"),
        ("\x02\x02", "\x02"),
        ("\x1b[200~a\x02d\x1b[201~", "a\x02d"),
    ):
        ui.type(typed)
        expect_input(daemon, ui, tab, received)
    daemon.feed(tab, "\x1b[?2004hbracketed")
    ui.wait_text("bracketed")
    ui.type(paste := "\x1b[200~" + "line\r" * 600 + "\x1b[201~")
    expect_input(daemon, ui, tab, paste)


def test_mouse_and_focus_reports(daemon, ui):
    tab = raw_tab(daemon, ui, "\x1b[?1000h\x1b[?1006h\x1b[?1004h\x1b[3;5Hhere")
    expect_input(daemon, ui, tab, "\x1b[I")
    ui.click("here")
    ui.type("\x1b[O")
    expect_input(daemon, ui, tab, "\x1b[<0;5;3M\x1b[<0;5;3m\x1b[O")


def test_what_a_program_draws_survives_a_switch_a_resize_and_a_reattach(daemon, ui):
    def intact(ui):
        cells = [cell for row in ui.screen.cells(0, 6) for cell in row.cells]
        texts = "".join(cell.text for cell in cells)
        return "漢😀|" in texts and any(
            (c.text, c.style.foreground, c.link) == ("L", (1, 2, 3), "https://example.test")
            for c in cells
        )

    raw_tab(daemon, ui, "\x1b[38;2;1;2;3m\x1b]8;;https://example.test\x07L\x1b]8;;\x07\x1b[0m漢😀|")
    ui.wait(lambda: intact(ui))
    ui.command("p")
    ui.wait_gone("ready")
    ui.command("n")
    ui.resize(100, 30)
    ui.wait(lambda: intact(ui) and "help" in ui.text().split("\n")[29])
    ui.command("d")
    ui.wait_exit()
    again = Ui(daemon)
    again.wait(lambda: intact(again))


# The real one shows half an update after half a second.
PATIENT_UI = """
from roostd.cli.main import roost
from roostd.ui import pane
pane.MAX_HOLD_SECONDS *= 10_000
roost()
"""


def test_a_synchronized_update_is_shown_whole(daemon):
    ui = Ui(daemon, argv=(sys.executable, "-c", PATIENT_UI))
    ui.wait_focus("1")
    tab = raw_tab(daemon, ui)
    daemon.feed(tab, "fitted")  # This follows the snapshot for its new size, which is never held.
    ui.wait_text("fitted")
    daemon.feed(tab, "\x1b[?2026hhalf-drawn")
    daemon.call("tab.set_title", tab_id=tab, title="meanwhile")
    ui.wait_text("meanwhile")
    daemon.feed(tab, "\r\x1b[Kwhole\x1b[?2026l")
    ui.wait_text("whole")
    assert b"half-drawn" not in ui.output


def test_programs_are_told_the_outer_terminals_background(daemon):
    ui = Ui(daemon)
    ui.screen.set_colors("#101010", "#fafafa")
    ui.wait(lambda: b"48;5;254" in ui.output)
    tab = raw_tab(daemon, ui, "\x1b]11;?\x07")
    expect_input(daemon, ui, tab, "\x1b]11;rgb:fafa/fafa/fafa\x07")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGSEGV, signal.SIGKILL])
def test_a_signal_restores_the_terminal(daemon, number):
    ui = Ui(daemon, argv=("sh", "-c", "roost; exec sleep 999"))
    ui.wait_focus("1")
    raw_tab(daemon, ui, "\x1b[>1u\x1b[?1003h")
    ui.wait(lambda: ui.screen.mode(1003))
    psutil.Process(ui.process.pid).children()[0].send_signal(number)
    fresh = Screen(1, 1).input_modes()
    ui.wait(lambda: ui.screen.input_modes() == fresh and ui.modes() == ui.modes_at_start)


@settings(derandomize=True, deadline=None, max_examples=300, database=None)
@given(
    st.lists(
        st.sampled_from(
            [
                b"\x1b",
                b"[",
                b"200~",
                b"201~",
                b"]1",
                b"\xc3",
                b"\xa9",
                b"<0;1;1M",
                b"9;",
                b"u",
                b"\x07",
                b"O",
            ]
        )
        | st.binary(max_size=3)
    )
)
def test_no_input_is_lost_or_fatal(pieces):
    splitter = InputSplitter()
    events = [event for piece in pieces for event in splitter.feed(piece)] + splitter.feed(
        b"", final=True
    )
    if all(hasattr(event, "raw") for event in events):
        assert b"".join(event.raw for event in events) == b"".join(pieces)
    assert splitter.pasting or not splitter.pending
    assert not any(b"\x1b[201~" in event.data for event in events if isinstance(event, Paste))


def test_the_outer_cursor_follows_a_hidden_one(daemon, ui):
    tab = raw_tab(daemon, ui, "\x1b[?25l\x1b[9;1Hlast\x1b[5;3Hbox\x1b[5;3H")
    x, y = ui.where("box")
    ui.wait(lambda: ui.screen.cursor()[:3] == (x - 1, y - 1, False))
    daemon.feed(tab, "\x1b[2C")
    ui.wait(lambda: ui.screen.cursor()[:3] == (x + 1, y - 1, False))


def test_the_wheel_sends_arrows_only_under_alternate_scroll(daemon, ui):
    tab = raw_tab(daemon, ui, "\x1b[?1049h\x1b[?1007lready, off")  # Before the UI attaches.
    wheel = "\x1b[<64;{};{}M".format(*ui.where("off"))
    ui.type(wheel + "x")
    expect_input(daemon, ui, tab, "x")
    daemon.feed(tab, "\x1b[?1007h, on again")
    ui.wait_text("on again")
    ui.type(wheel)
    expect_input(daemon, ui, tab, "\x1b[A" * 3)
