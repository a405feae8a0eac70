"""One file's diff with its notes, as rows of a given width. Pure."""

from collections.abc import Sequence

from msgspec.structs import replace

from roost_protocol.client import Json
from roostd.ui.inbox import detail
from roostd.ui.review import notes, patch
from roostd.ui.review.notes import Note, Spot
from roostd.ui.review.pager import Pager
from roostd.ui.review.patch import HUNK, REMARK, Line
from roostd.ui.theme import Markup

MAX_LINE_CHARS = 4000
MAX_CACHED_LINES = 2000
STYLES = {"+": "finished", "-": "failed", " ": "", HUNK: "working", REMARK: "dim"}
# The status of a file that is listed only for its notes.
ABSENT = "absent"


class Sheet:
    """Its first line is about the file. It holds the notes that have no other line."""

    def __init__(self, file: Json) -> None:
        self.file, self.path = file, str(file["path"])
        self.lines = [Line(REMARK, _about(file)), *patch.parse(file.get("patch") or "")]
        if cut := file.get("cut"):
            self.lines.append(Line(REMARK, cut))
        self.pager = Pager(len(self.lines), lambda at: len(self.rows(at)))
        # By line.
        self.notes: dict[int, list[Note]] = {}
        self._digits = len(str(max(line.number for line in self.lines)))
        self._places: dict[str, int] = {}
        self._width = 80
        self._rows: dict[int, list[Markup]] = {}

    def fit(self, width: int) -> None:
        if width != self._width:
            self._width, self._rows = width, {}

    def pin(self, every: Sequence[Note]) -> None:
        own = [note for note in every if note.path in (self.path, self.file.get("old_path"))]
        new = [note for note in own if note.id not in self._places]
        for note, at in zip(new, notes.find(self.lines, [it.spot for it in new]), strict=True):
            self._places[note.id] = at or 0
        self.notes, self._rows = {}, {}
        for note in own:
            self.notes.setdefault(self._places[note.id], []).append(note)

    def renumbered(self) -> list[Note]:
        """Its notes, with the name and the numbers that this diff has."""
        return [
            replace(it, path=self.path, spot=replace(it.spot, number=self.lines[at].number))
            for at, pinned in self.notes.items()
            for it in pinned
            if at
        ]

    def spot(self) -> Spot:
        return notes.spot_at(self.lines, self.pager.line)

    def follow(self, old: "Sheet") -> None:
        """Keep the cursor on the text that it was on, at the same height."""
        found = notes.find(self.lines, [old.spot()])[0]
        self.fit(old._width)
        self.pager.page = old.pager.page
        above = old.pager.window(old.pager.page).index(old.pager.cursor)
        self.pager.jump(old.pager.line if found is None else found, above)

    def next_stop(self, way: int) -> int | None:
        """The next hunk or note."""
        ahead = range(self.pager.line + way, len(self.lines) if way > 0 else -1, way)
        return next((at for at in ahead if self.lines[at].sign == HUNK or at in self.notes), None)

    def rows(self, at: int) -> list[Markup]:
        if at not in self._rows:
            if len(self._rows) >= MAX_CACHED_LINES:
                self._rows.clear()
            self._rows[at] = self._line_rows(self.lines[at]) + self._note_rows(at)
        return self._rows[at]

    def _line_rows(self, line: Line) -> list[Markup]:
        style, shown = STYLES[line.sign], line.text[:MAX_LINE_CHARS]
        # Dim, or a file with CRLF would be all noise. Shown, or a change of endings would not be.
        ending = "␍" * (line.text.endswith("\r") and len(shown) == len(line.text))
        if hidden := len(line.text) - len(shown):
            ending = f"… {hidden:,} more characters"
        body = detail.spelled_out(shown.removesuffix("\r")) + ending
        wrapped = detail.wrap(body, self._room, at_spaces=not line.number)
        rows: list[Markup] = []
        for part in wrapped:
            number = "" if rows or not line.number else line.number
            sign = " " if not line.number else detail.CARRIED_ON if rows else line.sign
            tail = ending if len(rows) == len(wrapped) - 1 and part.endswith(ending) else ""
            gutter = ("dim", f"{number:>{self._digits}} ")
            rows.append([gutter, (style, sign + part.removesuffix(tail)), ("dim", tail)])
        return rows

    def _note_rows(self, at: int) -> list[Markup]:
        rows: list[detail.Styled] = []
        for note in self.notes.get(at, []):
            if note.spot.number and not at:
                was = f"Its line is not in this diff: {detail.spelled_out(note.spot.text.strip())}"
                rows += detail.prose(was, self._room - 1, "dim")
            rows += detail.prose(note.words, self._room - 1, "bold waiting")
        return [[("waiting", f"{'':{self._digits}} ┃ "), part] for part in rows]

    @property
    def _room(self) -> int:
        return max(self._width - self._digits - 2, 4)


def _about(file: Json) -> str:
    if file["status"] == ABSENT:
        return "Not changed in this diff"
    about = str(file["status"]).capitalize()
    if old := file.get("old_path"):
        about += f" from {old}"
    return f"{about}, binary" if file.get("binary") else about
