"""Which line a note is on, what a diff's rows hold, and the order of tabs."""

from roostd.ui import model
from roostd.ui.review.notes import Note, prompt_of
from roostd.ui.review.sheet import MAX_LINE_CHARS, Sheet
from roostd.ui.widgets import width_of


def sheet_of(*lines, path="f"):
    patch = "--- a/f\n+++ b/f\n@@ -1,9 +1,9 @@\n" + "".join(f"{line}\n" for line in lines)
    return Sheet({"path": path, "status": "modified", "patch": patch})


def note_on(sheet, index):
    sheet.pager.jump(index + 2)
    return Note("id", sheet.path, sheet.spot(), "why?")


def number_in(sheet, note):
    sheet.pin([note])
    return sheet.lines[next(iter(sheet.notes))].number


def test_a_note_follows_its_text_and_never_takes_a_twin():
    first, second = ["+a {", "+one", "+}", "+"], ["+b {", "+two", "+}", "+"]
    note = note_on(sheet_of(*first, *second), 6)
    assert number_in(sheet_of("+new", "-old", *second, *first), note) == 4
    assert number_in(sheet_of(" b {\r", " two\r", " }\r"), note) == 3
    assert number_in(sheet_of(*first), note) == 0
    assert number_in(sheet_of(*first), note_on(sheet_of(*second), 2)) == 0
    assert number_in(sheet_of("-b {", "-two", "-}"), note) == 0


def test_lines_that_look_like_a_header_are_lines():
    lines = sheet_of("--- x", "+++ y", " a\x0cb", "\\ No newline at end of file").lines[2:]
    assert lines[:3] == [("-", "-- x", 1), ("+", "++ y", 1), (" ", "a\x0cb", 2)]


def test_a_repositorys_text_stays_text_and_fits():
    odd = "+\x1b[2J\x1b[201~\t\u202e\r" + "漢" * 50 + "\r"
    sheet = sheet_of(odd, "+" + "x" * (MAX_LINE_CHARS + 7), path="a\nb\x1b")
    sheet.fit(44)
    rows = sheet.rows(2) + sheet.rows(3)
    shown = "".join(part for row in rows for _, part in row)
    assert shown.isprintable() and shown.count("漢") == 50 and "␍" in shown
    assert max(map(width_of, rows)) == 44
    assert prompt_of([note_on(sheet, 0)]).replace("\n", "").isprintable()


def test_only_the_rows_in_view_are_laid_out_and_a_tall_line_can_be_read():
    sheet = sheet_of(*(f"+{n}" for n in range(50_000)), "+" + "x" * 3000)
    sheet.pager.window(10)
    sheet.pager.jump(50_002)
    while sheet.pager.step(1):
        pass
    assert sheet.pager.window(10)[-1] == (50_002, len(sheet.rows(50_002)) - 1)
    assert len(sheet._rows) < 40


def test_a_repositorys_tabs_stay_together_when_one_moves():
    here = {"checkout": {"repository": "/r"}}
    tabs = [{"id": "1"} | here, {"id": "2"}, {"id": "3"} | here]
    assert model.moved(tabs, tabs[2], -1) == ["3", "1", "2"]
    assert model.moved(tabs, tabs[2], 1) == ["2", "1", "3"]
    assert model.moved(tabs, tabs[0], -1) == ["1", "3", "2"]
