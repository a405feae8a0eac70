"""What is drawn before any dialog: it loads little, fits its cells, and lets the UI sleep."""

import pytest

from roostd.ui import ages
from roostd.ui.cells import fitted, wrapped
from tests.ui.conftest import Ui

HEAVY = {"urwid", "wcwidth", "trio._core", "_ssl", "pycparser", "importlib.metadata"}
HEAVY |= {"roostd.brands", "roostd.wiring", "roostd.core"}


def test_no_heavy_module_loads_until_a_dialog_opens(daemon):
    daemon.configure("agent-hooks = claude, nobody\n")
    log = daemon.home / "imports"
    ui = Ui(daemon, argv=("sh", "-c", f"exec roost 2>{log}"), PYTHONPROFILEIMPORTTIME="1")

    def loaded():
        return {line.rpartition("|")[2].strip() for line in log.read_text().splitlines()}

    ui.wait_text("there is no agent 'nobody'")
    ui.type("echo $((6 * 7))th\r")
    ui.wait_text("42th")
    assert not loaded() & HEAVY
    ui.command("?")
    ui.wait(lambda: "urwid" in loaded())


@pytest.mark.parametrize(
    ("left", "width", "shown"),
    [
        ("ab", 8, "ab    12"),
        ("abcdef", 8, "abcdef12"),
        ("abcdefg", 8, "abcde…12"),
        ("日本語です", 8, "日本… 12"),
        ("e\u0301👩‍💻abc", 8, "e\u0301👩‍💻abc12"),
        ("a\x1b[2J\n", 8, "a?[2J?12"),
        ("abcdefg", 5, "abcd…"),
    ],
)
def test_a_row_fills_its_cells_exactly(left, width, shown):
    assert "".join(words for _, words in fitted([("", left)], [("", "12")], width)) == shown


def test_a_message_wraps_by_cells():
    assert wrapped("one two three 日本語です", 7) == ["one two", "three", "日本語", "です"]


def test_the_clock_wakes_the_ui_only_for_a_label_that_changes():
    now = 10 * ages.DAY
    assert ages.next_tick([], now) is None
    assert ages.next_tick([now - 5, now - 20, now - 130], now) == now + 60
    assert ages.next_tick([now - 3610], now) == now + 3600
    assert [ages.label(now - age, now) for age in (0, 59, 60, 3610)] == ["<1m", "<1m", "1m", "1h"]
