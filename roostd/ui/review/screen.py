"""The review's keys, and which diff and file it shows."""

import os
from collections import deque
from collections.abc import Callable
from typing import Any

import urwid
from msgspec.structs import replace

from roost_protocol.client import Json
from roost_protocol.ref import Ref
from roost_protocol.text import one_line
from roostd.ui import model
from roostd.ui.dialog import FullScreen
from roostd.ui.inbox import detail
from roostd.ui.inbox.composer import MAX_DRAFT_CHARS, Composer
from roostd.ui.inbox.drawing import Hints, filled, hint_rows
from roostd.ui.keys import Mouse
from roostd.ui.layout import Rect
from roostd.ui.review.drawing import Drawing
from roostd.ui.review.notebook import MAX_NOTES, Notebook
from roostd.ui.review.notes import Note, prompt_of
from roostd.ui.review.sheet import ABSENT, Sheet
from roostd.ui.stage import Stage
from roostd.ui.toasts import Toasts
from roostd.ui.widgets import row, text

STEPS = {"up": -1, "k": -1, "down": 1, "j": 1}
PAGES = {"page up": -1, "b": -1, "page down": 1, " ": 1}
FILES = {"left": -1, "shift tab": -1, "h": -1, "right": 1, "tab": 1, "l": 1}
STOPS = {"N": -1, "p": -1, "n": 1}
TURNS = {"[": -1, "]": 1}
WHEEL_ROWS = 3
ONE_ROW_OF_HINTS_COLUMNS = 110


class Reviews:
    """What outlasts each screen: a notebook for each checkout that was looked at."""

    def __init__(self, stage: Stage, toasts: Toasts) -> None:
        self.stage, self.toasts = stage, toasts
        self._notebooks: dict[tuple[str, str], Notebook] = {}

    def open(self, ref: str, name: str, turn: int | None) -> None:
        self.stage.dialog = Review(self, ref, name, turn)

    def notebook(self, host: str, root: str) -> Notebook:
        fresh = Notebook(self.stage.link, self.toasts, host, root)
        notebook = self._notebooks.setdefault((host, root), fresh)
        notebook.load()
        return notebook


class Review(FullScreen):
    def __init__(self, reviews: Reviews, ref: str, name: str, turn: int | None) -> None:
        self._reviews, self._stage, self._say = reviews, reviews.stage, reviews.toasts.say
        self._ref, self._name = ref, one_line(name, 60)
        self._came_from = self._stage.dialog if self._stage.covered else None
        self._drawing = Drawing()
        # The turn that is wanted, or None for all. `_diff` is of that turn, or empty.
        self._turn, self._turns = turn, list[int]()
        self._diff: Json = {}
        self._trouble = ""
        self._notebook: Notebook | None = None
        self._files: list[Json] = []
        self._at = 0
        self._sheet: Sheet | None = None
        self._writing: tuple[Note, Composer] | None = None
        self._deleted: deque[Note] = deque(maxlen=MAX_NOTES)
        # The notes as they would be sent, while that prompt is shown, and its first row in view.
        self._outgoing: list[Note] = []
        self._outgoing_top, self._page = 0, 1
        self._fetching = self._outdated = False
        self._seen = self._signs_of_change()
        self._fetch()

    def on_fleet(self) -> None:
        if (signs := self._signs_of_change()) != self._seen:
            self._seen = signs
            self._fetch()

    @property
    def takes_text(self) -> bool:
        return self._writing is not None

    def press(self, key: str) -> None:
        if self._writing and key == "enter":
            self._writing = None
        elif self._writing:
            self._writing[1].press(key)
            self._keep_writing()
        elif self._outgoing:
            self._press_on_prompt(key)
        elif key in TURNS:
            views = [*self._turns, None]
            at = views.index(self._turn) + TURNS[key] if self._turn in views else len(views)
            self._show_turn(views[min(max(at, 0), len(views) - 1)])
        elif key == "a":
            self._show_turn(None)
        elif key == "r":
            self._fetch()
        elif key == "s":
            self._prepare_prompt()
        elif key == "u" and self._deleted and self._notebook:
            self._notebook.put(self._deleted.pop())
        elif key == "q":
            self.cancel()
        elif self._sheet:
            self._press_on_sheet(self._sheet, key)

    def cancel(self) -> None:
        if self._writing or self._outgoing:
            self._writing, self._outgoing = None, []
        elif self._came_from:
            self._stage.dialog = self._came_from
            self._came_from.uncover()
        else:
            self.closed = True

    def paste(self, text: str) -> None:
        if self._writing:
            if not self._writing[1].insert(text):
                self._say(
                    f"The paste was cut: a note holds {MAX_DRAFT_CHARS} characters.", "failed"
                )
            self._keep_writing()

    def point(self, mouse: Mouse) -> None:
        self._stage.request_draw()
        if self._outgoing:
            self._outgoing_top += mouse.wheel * WHEEL_ROWS
        elif self._sheet and not self._writing:
            self._sheet.pager.scroll(mouse.wheel * WHEEL_ROWS)
            for rect, is_file, at in self._drawing.targets if mouse.clicked else []:
                if rect.holds(mouse.x, mouse.y) and is_file:
                    self._show_file(at)
                elif rect.holds(mouse.x, mouse.y) and at < len(self._sheet.lines):
                    self._sheet.pager.cursor = (at, 0)

    def render(self, width: int, height: int) -> Any:
        below = hint_rows(self._hints(), width, 1 if width >= ONE_ROW_OF_HINTS_COLUMNS else 2)
        notices = [it for words, style in self._notices() for it in _rows(words, width, style)]
        above = [self._heading(), *notices[: height // 3]]
        room = height - len(above) - len(below)
        if self._writing:
            box, rows = self._writing[1].widget(width - 2, max(room // 2, 1))
            below, room = [urwid.Padding(box, left=1, right=1), *below], room - rows
        self._page = room = max(room, 1)
        if self._outgoing:
            lines = detail.prose(prompt_of(self._outgoing), width - 2)
            self._outgoing_top = top = max(min(self._outgoing_top, len(lines) - room), 0)
            body = filled([text([("", f" {it}")]) for _, it in lines[top : top + room]], room)
        elif self._sheet:
            area = Rect(0, len(above), width, room)
            body = self._drawing.rows(self._files, self._at, self._sheet, self._notes, area)
        else:
            empty = "Nothing has changed." if self._diff else "" if self._trouble else "Reading…"
            body = filled([urwid.Divider(), *_rows(empty, width, "dim")], room)
        return urwid.Pile([*above, *body, *below]).render((width,), focus=True)

    @property
    def _notes(self) -> list[Note]:
        return self._notebook.notes if self._notebook else []

    def _signs_of_change(self) -> object:
        fleet = self._stage.link.fleet
        tab = fleet.tabs.get(self._ref) or fleet.rows.get(self._ref) or {}
        return [tab.get(field) for field in ("checkout", "agent_lifecycle", "stale")]

    def _fetch(self) -> None:
        """One at a time, however fast the agent writes or the user turns pages."""
        self._outdated = self._fetching
        if self._fetching:
            return
        turn, self._fetching = self._turn, True

        def settle(take: Callable[[], None]) -> None:
            self._fetching = False
            if self._stage.dialog is self and turn == self._turn:
                take()
            if self._stage.dialog is self and self._outdated:
                self._fetch()
            self._stage.request_draw()

        self._stage.link.ask(
            "diff.get",
            lambda diff: settle(lambda: self._take(diff)),
            lambda why: settle(lambda: setattr(self, "_trouble", why)),
            tab_id=self._ref,
            **({} if turn is None else {"turn": turn}),
        )

    def _take(self, diff: Json) -> None:
        self._diff, self._turns, self._trouble = diff, diff["turns"], ""
        if not (self._notebook and (self._writing or self._outgoing)):
            self._notebook = self._reviews.notebook(Ref.parse(self._ref).host, diff["root"])
            self._notebook.on_change = self._list_files
        self._list_files()

    def _list_files(self) -> None:
        """A file that has only notes is listed too, so that no note is sent unseen."""
        if not self._diff:
            return
        files = self._diff["files"]
        named = {file.get(field) for file in files for field in ("path", "old_path")}
        absent = sorted({note.path for note in self._notes} - named)
        self._files = files + [{"path": path, "status": ABSENT} for path in absent]
        path = self._sheet.path if self._sheet else None
        self._show_file(
            next((n for n, it in enumerate(self._files) if it["path"] == path), self._at)
        )
        self._stage.request_draw()

    def _show_file(self, at: int) -> None:
        self._at, old = max(min(at, len(self._files) - 1), 0), self._sheet
        if not self._files:
            self._sheet = None
            return
        file = self._files[self._at]
        self._sheet = sheet = old if old and old.file == file else Sheet(file)
        sheet.pin(self._notes)
        if old and old is not sheet and old.path == sheet.path:
            sheet.follow(old)

    def _show_turn(self, turn: int | None) -> None:
        if turn != self._turn:
            self._turn, self._diff, self._trouble = turn, {}, ""
            self._files, self._sheet, self._at = [], None, 0
            self._fetch()

    def _press_on_sheet(self, sheet: Sheet, key: str) -> None:
        pager = sheet.pager
        if key in STEPS:
            self._or_next_file(pager.step(STEPS[key]), STEPS[key])
        elif key in PAGES:
            self._or_next_file(pager.scroll(PAGES[key] * max(pager.page - 1, 1)), PAGES[key])
        elif key in STOPS:
            if (stop := sheet.next_stop(STOPS[key])) is not None:
                pager.jump(stop)
            self._or_next_file(stop is not None, STOPS[key])
        elif key in FILES:
            self._show_file((self._at + FILES[key]) % len(self._files))
        elif key in ("g", "home", "G", "end"):
            pager.jump(0 if key in ("g", "home") else len(sheet.lines))
        elif key in ("c", "enter"):
            self._write(sheet)
        elif key in ("x", "delete") and self._notebook and pager.line in sheet.notes:
            self._deleted.append(sheet.notes[pager.line][-1])
            self._notebook.put(replace(self._deleted[-1], words=""))

    def _or_next_file(self, moved: bool, way: int) -> None:
        if not moved and 0 <= self._at + way < len(self._files):
            self._show_file(self._at + way)
            if way < 0 and self._sheet:
                self._sheet.pager.jump(len(self._sheet.lines))

    def _write(self, sheet: Sheet) -> None:
        spot = sheet.spot()
        if not spot.number:
            sheet.pager.jump(0)  # Where a note on the whole file goes.
        if pinned := sheet.notes.get(sheet.pager.line):
            self._writing = pinned[-1], Composer("Note", pinned[-1].words)
        elif len(self._notes) >= MAX_NOTES:
            self._say(f"A review holds {MAX_NOTES} notes. Send these first, with s.", "failed")
        else:
            self._writing = Note(os.urandom(8).hex(), sheet.path, spot, ""), Composer("Note", "")

    def _keep_writing(self) -> None:
        if self._writing and self._notebook:
            self._notebook.put(replace(self._writing[0], words=self._writing[1].text))

    def _prepare_prompt(self) -> None:
        if self._notebook is None or self._notebook.sending:
            return
        self._notebook.load()
        self._list_files()
        current = {note.id: note for note in self._notes}
        noted = {note.path for note in self._notes}
        # Only the whole diff has the numbers that the files have now.
        for file in self._files if self._turn is None else []:
            if noted & {file["path"], file.get("old_path")}:
                sheet = Sheet(file)
                sheet.pin(self._notes)
                current |= {note.id: note for note in sheet.renumbered()}
        self._outgoing, self._outgoing_top = list(current.values()), 0
        if not current:
            self._say("There are no notes to send. c writes one on a line.", seconds=4)

    def _press_on_prompt(self, key: str) -> None:
        self._outgoing_top += STEPS.get(key, 0) + PAGES.get(key, 0) * max(self._page - 1, 1)
        if key == "enter" and self._notebook:
            self._notebook.send(self._ref, self._name, self._outgoing)
            self._outgoing = []

    def _heading(self) -> Any:
        view = "all changes" if self._turn is None else f"turn {self._turn}"
        files = self._diff.get("files", [])
        total = {field: sum(file[field] for file in files) for field in ("added", "removed")}
        base = one_line(self._diff.get("base", ""), 80)
        left = [("bold accent", " Review "), ("bold", self._name), ("dim", f"  {base}")]
        return row(left, [("accent", f" {view}"), *model.size_of(total), ("", " ")], "bar")

    def _notices(self) -> list[tuple[str, str]]:
        notebook, notices = self._notebook, [(self._trouble, "failed")]
        if notebook and notebook.sending:
            notices.append(("Sending your notes, once any running turn has ended…", "accent"))
        elif notebook and notebook.refusal and notebook.notes:
            notices.append((f"Not sent, and kept: {notebook.refusal}", "failed"))
        if shared := self._diff.get("shared_with"):
            notices.append((f"Also at work in this checkout: {', '.join(shared)}", "waiting"))
        return notices + [(warning, "waiting") for warning in self._diff.get("warnings", [])]

    def _hints(self) -> Hints:
        if self._writing:
            return [("enter", "done"), ("ctrl-j", "new line")]
        if self._outgoing:
            return [("enter", "send this prompt"), ("↑↓", "scroll"), ("esc", "back")]
        sheet, hints = self._sheet, Hints()
        if sheet:
            noted = sheet.pager.line in sheet.notes
            hints += [("c", "edit"), ("x", "delete")] if noted else [("c", "note")]
        if self._notes and self._notebook and not self._notebook.sending:
            hints.append(("s", f"send {len(self._notes)}"))
        hints += [("u", "undo")] * bool(self._deleted)
        hints += [("←→", "file"), ("n", "next hunk")] * bool(sheet)
        hints += [("[ ]", "turn")] * bool(self._turns) + [("a", "all")] * (self._turn is not None)
        return [*hints, ("esc", "back"), ("r", "reload")]


def _rows(words: str, width: int, style: str) -> list[Any]:
    return [text([(style, f" {line}")]) for _, line in detail.prose(words, width - 2)]
