import signal

import pytest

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
    assert terminal.screen.mode(1002)
    if ending == "signal":
        terminal.process.send_signal(signal.SIGTERM)
    else:
        terminal.type("\x1b[93;5u" if ending == "key" else "\r")
    assert terminal.wait_exit() == 0
    assert terminal.modes() == terminal.modes_at_start
    assert terminal.screen.mode(25) and not terminal.screen.mode(1002)
    assert "full" not in terminal.text()
