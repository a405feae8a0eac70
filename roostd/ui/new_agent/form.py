"""The form's keys and looks."""

from typing import Any

import urwid

from roost_protocol.limits import MAX_NAME_CHARS, MAX_PATH_CHARS
from roost_protocol.text import one_line
from roostd.ui import model
from roostd.ui.dialog import Dialog
from roostd.ui.inbox.composer import MAX_DRAFT_CHARS
from roostd.ui.new_agent.launcher import Launcher
from roostd.ui.stage import Stage
from roostd.ui.theme import Markup
from roostd.ui.widgets import row, text

HOST, AGENT, DIRECTORY, WORKTREE, PROMPT = "Host", "Agent", "Directory", "Worktree", "Prompt"
FOOTERS = {
    HOST: "←→ choose · tab next · esc close",
    AGENT: "←→ choose · tab next · esc close",
    DIRECTORY: "tab complete · ↑↓ pick · enter next",
    WORKTREE: "a branch, or none · enter next",
    PROMPT: "enter start · ctrl-j new line · tab",
}
MAX_CHARS = {DIRECTORY: MAX_PATH_CHARS, WORKTREE: MAX_NAME_CHARS}
LABEL_COLUMNS, FRAME_COLUMNS = 10, 4
MAX_SUGGESTIONS_SHOWN = 5
MAX_TYPED_AHEAD = 1000


class Form(Dialog):
    title = "New agent"

    def __init__(self, stage: Stage, launcher: Launcher) -> None:
        self._stage, self._launcher = stage, launcher
        launcher.prepare()
        launcher.dismiss = self._dismiss
        self._field, self._columns = PROMPT, self.width - FRAME_COLUMNS
        self._edit = urwid.Edit(wrap="clip")
        # Which suggestion is in the field, and whether the user has typed there.
        self._picked, self._typed = -1, False
        # The keys that came while a completion was awaited. None if none is.
        self._typed_ahead: list[str] | None = None
        self._clickable: dict[int, str] = {}
        self._after_return = False
        self._go(PROMPT)

    def press(self, key: str) -> None:
        launcher, field = self._launcher, self._field
        if launcher.starting:
            return
        launcher.hold()
        if self._typed_ahead is not None:
            self._typed_ahead += [key] * (len(self._typed_ahead) < MAX_TYPED_AHEAD)
        elif key == "ctrl r" and launcher.can_resend():
            launcher.resend()
        elif key == "enter" and field == PROMPT:
            launcher.start()
        elif key == "tab" and field == DIRECTORY and self._typed:
            self._typed_ahead = []
            launcher.suggest(launcher.directory, self._complete)
        elif key in ("up", "down") and field == DIRECTORY and self._pick(key):
            pass
        elif key in ("tab", "enter") or (key == "down" and field != PROMPT):
            self._step(1)
        elif key == "shift tab" or (key == "up" and not self._is_in_long_prompt()):
            self._step(-1)
        elif field == PROMPT:
            launcher.prompt.press(key)
        elif field in (HOST, AGENT):
            self._choose(key)
        else:
            self._type(key)

    def paste(self, text: str) -> None:
        launcher = self._launcher
        if launcher.starting:
            return
        launcher.hold()
        if self._field in MAX_CHARS and "\n" not in text.replace("\r", "\n").strip():
            self._fill(self._edit.edit_text, "".join(filter(str.isprintable, text)))
            return
        self._go(PROMPT)
        # A paste comes in pieces, which may part a CR from its LF.
        piece = text.removeprefix("\n") if self._after_return else text
        self._after_return = text.endswith("\r")
        if not launcher.prompt.insert(piece):
            launcher.complain(f"The paste was cut: a prompt here has {MAX_DRAFT_CHARS} characters.")

    def cancel(self) -> None:
        self._launcher.hold()
        super().cancel()

    def click(self, line: int) -> None:
        if line in self._clickable and not self._launcher.starting:
            self._go(self._clickable[line])

    def render(self, width: int, height: int) -> Any:
        self._columns = max(width - FRAME_COLUMNS, 1)
        self.footer = "starting…" if self._launcher.starting else FOOTERS[self._field]
        return super().render(width, height)

    def body(self, height: int) -> list[Any]:
        launcher, fields = self._launcher, self._fields()[:-1]
        notes = [("failed", launcher.problem)] if launcher.problem else []
        if launcher.can_resend():
            notes.append(("accent", "ctrl-r sends it to the same tab again"))
        below = [text([note], wrap="space") for note in notes]
        room = height - len(fields) - sum(it.rows((self._columns,)) for it in below) - 1
        parts = [(field, self._line(field)) for field in fields]
        if self._field == DIRECTORY:
            at = fields.index(DIRECTORY) + 1
            parts[at:at] = [(DIRECTORY, it) for it in self._suggestions(room - 1)]
        parts += [(PROMPT, urwid.Divider()), (PROMPT, self._prompt(max(room, 1)))]
        parts += [(PROMPT, it) for it in below]
        owners = [field for field, _ in parts]
        self._clickable = dict(enumerate(owners, -len(owners)))
        return [widget for _, widget in parts]

    def _dismiss(self) -> bool:
        if was_open := self._stage.dialog is self:
            self._stage.dialog = None
            self._stage.arrange()
        self.closed = True
        return was_open

    def _fields(self) -> list[str]:
        has_choice = len(self._launcher.hosts()) > 1 or self._field == HOST
        return [HOST] * has_choice + [AGENT, DIRECTORY, WORKTREE, PROMPT]

    def _is_in_long_prompt(self) -> bool:
        prompt = self._launcher.prompt.text
        is_long = "\n" in prompt or len(prompt) >= self._columns - LABEL_COLUMNS
        return self._field == PROMPT and is_long

    def _step(self, by: int) -> None:
        self._go(model.step(self._fields(), self._field, by))

    def _go(self, field: str) -> None:
        launcher = self._launcher
        self._field, self._picked, self._typed, self._typed_ahead = field, -1, False, None
        self._show(launcher.directory if field == DIRECTORY else launcher.branch)
        if field == DIRECTORY:
            launcher.suggest("")

    def _choose(self, key: str) -> None:
        launcher, is_host = self._launcher, self._field == HOST
        now = launcher.host if is_host else launcher.brand
        names = launcher.hosts() if is_host else [it["name"] for it in launcher.brands or []]
        if key not in ("left", "right", " "):
            names = [name for name in names if name[0].lower() == key]
        if chosen := model.step(names, now, -1 if key == "left" else 1):
            if not is_host:
                launcher.brand = chosen
            elif chosen != now:
                launcher.choose_host(chosen)

    def _type(self, key: str) -> None:
        before = self._edit.edit_text
        if key == "ctrl u":
            self._show("")
        elif key == "ctrl w":
            self._show(before[: before.rstrip("/").rfind("/") + 1])
        elif key == "right" and self._field == WORKTREE and not before:
            self._show(self._launcher.last_branch)
        elif len(key) > 1:
            self._edit.keypress((self._columns,), key)
        self._fill(before, key if len(key) == 1 else "")

    def _fill(self, before: str, more: str) -> None:
        self._edit.insert_text(more[: max(MAX_CHARS[self._field] - len(before), 0)])
        if self._field == WORKTREE:
            self._launcher.branch = self._edit.edit_text
        elif self._edit.edit_text != before:
            self._launcher.directory, self._picked, self._typed = self._edit.edit_text, -1, True
            self._launcher.suggest(self._launcher.directory)

    def _show(self, value: str) -> None:
        self._edit.set_edit_text(value)
        self._edit.set_edit_pos(len(value))

    def _pick(self, key: str) -> bool:
        """False past either end of the suggestions."""
        launcher, wanted = self._launcher, self._picked + (1 if key == "down" else -1)
        if not 0 <= wanted < len(launcher.suggestions):
            return False
        self._picked, self._typed, launcher.directory = wanted, False, launcher.suggestions[wanted]
        self._show(launcher.directory)
        return True

    def _complete(self, completed: str) -> None:
        """With nothing to add, Tab goes on to the next field."""
        keys, self._typed_ahead = self._typed_ahead, None
        if keys is None or self._stage.dialog is not self:
            return
        if completed == self._launcher.directory:
            self._step(1)
        else:
            self._show(completed)
            self._fill(self._launcher.directory, "")
        for key in keys:
            self.press(key)

    def _line(self, field: str) -> Any:
        launcher, has_focus = self._launcher, field == self._field
        label = ("bold accent" if has_focus else "dim", field.ljust(LABEL_COLUMNS))
        if has_focus and field in MAX_CHARS and (self._edit.edit_text or field == DIRECTORY):
            return urwid.Columns([(LABEL_COLUMNS, text([label])), self._edit], focus_column=1)
        value: Markup
        if field == DIRECTORY:
            value = [("", self._tail(launcher.directory or "~"))]
        elif field == WORKTREE:
            offer = f"none (→ {launcher.last_branch})" if has_focus and launcher.last_branch else ""
            value = [("", launcher.branch)] if launcher.branch else [("dim", offer or "none")]
        elif field == HOST:
            value = _one_of(launcher.host, launcher.hosts(), launcher.host)
        elif launcher.brands:
            titles = {it["name"]: it["title"] for it in launcher.brands}
            value = _one_of(launcher.brand, list(titles), titles[launcher.brand])
        else:
            value = [("dim", "looking…" if launcher.brands is None else "none")]
        return row([label, *value], base="selected" * has_focus)

    def _suggestions(self, room: int) -> list[Any]:
        room = min(max(room, 0), MAX_SUGGESTIONS_SHOWN)
        first = max(self._picked - room + 1, 0)
        return [
            row(
                [("dim", " " * LABEL_COLUMNS + self._tail(it))],
                [],
                "selected" * (at == self._picked),
            )
            for at, it in enumerate(self._launcher.suggestions[first : first + room], first)
        ]

    def _prompt(self, room: int) -> Any:
        if self._field == PROMPT:
            return self._launcher.prompt.widget(self._columns, room)[0]
        words = one_line(self._launcher.prompt.text, self._columns)
        return text([("dim", PROMPT.ljust(LABEL_COLUMNS)), ("", words)])

    def _tail(self, path: str) -> str:
        """The end of a path says the most."""
        room = max(self._columns - LABEL_COLUMNS, 2)
        return path if len(path) <= room else f"…{path[1 - room :]}"


def _one_of(name: str, names: list[str], title: str) -> Markup:
    shown = ("", one_line(title, MAX_NAME_CHARS))
    if len(names) < 2 or name not in names:
        return [shown]
    return [shown, ("dim", f"  ‹ {names.index(name) + 1}/{len(names)} ›")]
