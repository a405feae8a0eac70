"""Which item a key is for, and how an item's text is shown."""

import pytest
import urwid

from roostd.ui.inbox import detail
from roostd.ui.inbox.selection import LINGER_SECONDS, STEADY_SECONDS, Selection


def items(names, kind="done"):
    return [{"id": f"{kind}-{name}", "ref": name, "kind": kind} for name in names]


def opened(names):
    selection = Selection(items(names))
    selection.drawn(0)
    return selection


def refs(selection):
    return "".join(entry.item["ref"] for entry in selection.entries)


def test_arrivals_and_new_orders_move_no_row():
    selection = opened("ab")
    selection.follow(items("xba"), 1)
    assert (refs(selection), selection.current.item["ref"]) == ("abx", "a")
    assert selection.admits(1)
    selection.move(2, 1)
    assert not selection.admits(1)


def test_what_vanishes_keeps_its_row_and_the_selection():
    selection = opened("abc")
    selection.follow(items("c"), 1)
    assert selection.current.gone
    selection.move(1, 1.1)
    assert selection.current.item["ref"] == "b"
    selection.move(1, 1.1 + LINGER_SECONDS)
    assert refs(selection) == "c"


def test_a_held_key_acts_once():
    selection = opened("ab")
    selection.finish(selection.current)
    selection.follow(items("ab"), 1)  # The event that closes it is late.
    assert refs(selection) == "b"
    assert not selection.admits(100), "it has not been drawn"
    for repeat in range(100):
        selection.drawn(now := 100 + repeat * 0.1)
        assert not selection.admits(now + 0.1)
    selection.drawn(200)
    assert selection.admits(200 + STEADY_SECONDS)


def test_a_dialog_that_changes_must_be_read_again():
    selection = opened("a")
    for command, admitted in (("ls", True), ("ls", True), ("rm", False)):
        selection.current.fill({"dialog": {"command": command}})
        assert selection.admits(1) is admitted


def test_an_item_takes_the_row_of_the_alert_that_announced_it():
    selection = Selection(items("a", "alert"))
    selection.follow(items("a"), 1)
    assert [entry.item["kind"] for entry in selection.entries] == ["done"]
    assert not selection.current.gone and not selection.admits(1)


@pytest.mark.parametrize("width", [16, 43, 78])
def test_a_command_is_shown_whole_and_inert(width):
    command = "echo  漢字 " * 20 + "\x1b]0;; rm -rf x\x07\u202e"
    rows = [row for _, row in detail.code(command, width)]
    assert max(urwid.calc_width(row, 0, len(row)) for row in rows) <= width
    joined = "".join(row.removeprefix(detail.CARRIED_ON) for row in rows)
    assert joined == "echo  漢字 " * 20 + r"\x1b]0;; rm -rf x\x07\u202e"


def test_an_edit_is_coloured_and_a_reply_is_plain():
    item = {"kind": "dialog", "text": "Edit", "dialog": {"edit": " same\n-old\n+new\n"}}
    assert detail.lines_of(item, 40)[2:] == [
        ("", " same"),
        ("failed", "-old"),
        ("finished", "+new"),
    ]
    reply = {"kind": "done", "text": "one", "reply": "one \x1b[2Jtwo three"}
    assert detail.lines_of(reply, 8) == [("", "one two"), ("", "three")]
