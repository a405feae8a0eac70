import signal

import pytest

from roostd.terminal.answers import ColorAnswers
from tests.harness.terminal import Terminal


def test_attach_repaints_types_and_detaches(daemon):
    daemon.type("1", "echo before$((1 + 1))\r")
    daemon.wait_text("1", "before2")
    terminal = Terminal(daemon, "roost", "attach", "1", cols=90, rows=45)
    terminal.wait_text("before2")
    assert daemon.call("tab.dump", tab_id="1")["cols"] == 120  # Looking resizes nothing.
    terminal.type("stty size\r")
    terminal.wait_text("45 90")
    terminal.type("\x1d")
    assert terminal.wait_exit() == 0
    assert "detached" in terminal.text() and "1" in daemon.tabs()


def test_a_query_gets_one_answer(daemon):
    script = r"read go; stty raw -echo; printf '\033[5nasked'; head -c 5 | od -An -c; cat"
    tab = daemon.open("sh", "-c", script)
    terminal = Terminal(daemon, "roost", "attach", tab)
    terminal.wait(lambda: terminal.modes() != terminal.modes_at_start)
    terminal.type("\r")
    terminal.wait_text("asked")
    terminal.type("X")
    terminal.wait_text("033   [   0   n   X")


@pytest.mark.parametrize("ending", ["key", "signal", "exit"])
def test_leaving_restores_the_terminal(daemon, ending):
    tab = daemon.open("sh", "-c", r"printf '\033[?1049h\033[?1002h\033[?25l\033[>1ufull'; read x")
    terminal = Terminal(daemon, "roost", "attach", tab, cols=120, rows=40)
    terminal.wait_text("full")
    terminal.wait(lambda: terminal.screen.mode(1002))
    if ending == "signal":
        terminal.process.send_signal(signal.SIGTERM)
    else:
        terminal.type("\x1b[93;5u" if ending == "key" else "\r")
    assert terminal.wait_exit() == 0
    assert terminal.modes() == terminal.modes_at_start
    assert terminal.screen.mode(25) and not terminal.screen.mode(1002)
    assert "full" not in terminal.text()


@pytest.mark.parametrize("size", [(70, 20), (150, 50)])
def test_input_modes_are_set_at_any_size_and_undone(daemon, size):
    modes = r"\033[?1049h\033[>5u\033[>4;2m\033[?1;1002;1006;2004h\033=\033[?1007l"
    tab = daemon.open("sh", "-c", f"stty raw -echo; printf '{modes}ready'; cat -v")
    daemon.wait_text(tab, "ready")
    terminal = Terminal(daemon, "roost", "attach", tab, cols=size[0], rows=size[1])
    before = terminal.screen.input_modes()

    def has_the_modes():
        dec, *keyboard = terminal.screen.input_modes()
        return keyboard == [5, True] and dec - {1047, 1049} == {1, 66, 1002, 1006, 2004}

    terminal.wait(has_the_modes)  # Before the first key, which may be Shift+Enter.
    terminal.type("\x1b[13;2u")
    terminal.wait_text("ready^[[13;2u")
    assert daemon.call("tab.dump", tab_id=tab)["cols"] == size[0] and has_the_modes()
    terminal.type("\x1d")
    assert terminal.wait_exit() == 0
    dec, *keyboard = terminal.screen.input_modes()
    assert (dec - {1049}, *keyboard) == before and "ready" not in terminal.text()


ASKS_COLORS = r"stty raw -echo; echo ready; head -c1; printf '\033]11;?\007\033[?996n'; cat -v"


def check_colors_reach(machine, ref):
    terminal = Terminal(machine, "roost", "attach", ref)
    terminal.screen.set_colors("#101010", "#fafbfc")
    terminal.wait_text("ready")
    terminal.type("X")
    terminal.wait_text("X^[]11;rgb:fafa/fbfb/fcfc^G^[[?997;2n")
    return terminal


def test_a_program_is_told_the_terminals_colors(daemon):
    tab = daemon.open("sh", "-c", ASKS_COLORS.replace("cat -v", r"printf '\033[?2031h'; cat -v"))
    terminal = check_colors_reach(daemon, tab)
    terminal.screen.set_colors("#eeeeee", "#000000")
    terminal.type("\x1b[?997;1n")
    terminal.wait_text("997;1n")
    terminal.type("Y")
    terminal.wait_text("^G^[[?997;2n^[[?997;1nY")


def test_answers_are_never_keys_however_they_are_split():
    typed = b"a\x1b]10;rgb:1/2/3\x07\x1b[A\x1b]11;rgb:ffff/eeee/dddd\x1b\\b"
    for size in (1, 2, 5, len(typed)):
        answers = ColorAnswers()
        answers.question(0)
        pieces = (typed[at : at + size] for at in range(0, len(typed), size))
        assert b"".join(answers.take(piece, 0) for piece in pieces) == b"a\x1b[Ab"
        assert answers.news() == {"foreground": "#112233", "background": "#ffeedd"}
        assert answers.take(b"\x1b", 0) == b"\x1b"
