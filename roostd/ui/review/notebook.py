"""A checkout's notes on disk, and their way to the agent. It outlasts the screen.

A note is saved as it is typed, and goes only when the agent has begun the turn that it is in.
"""

from collections.abc import Callable, Sequence
from hashlib import sha256
from pathlib import Path

from msgspec import DecodeError, json

from roost_protocol import RoostError, paths
from roost_protocol.client import Json
from roostd.system import state_files
from roostd.ui.daemon_link import DaemonLink
from roostd.ui.review.notes import Note, prompt_of
from roostd.ui.toasts import Toasts

MAX_NOTES = 200


class Notebook:
    def __init__(self, link: DaemonLink, toasts: Toasts, host: str, root: str) -> None:
        self._link, self._toasts = link, toasts
        name = sha256(json.encode([host, root])).hexdigest()[:32]
        self._path = Path(paths.state_dir()) / "review-notes" / f"{name}.json"
        self.notes: list[Note] = []
        self.sending = False
        # Why the last prompt was refused.
        self.refusal = ""
        self.on_change: Callable[[], None] = lambda: None
        self._unsaved = False

    def load(self) -> None:
        """Before each change too, since another UI may have the same checkout open."""
        if self._unsaved:
            return
        try:
            self.notes = json.decode(self._path.read_bytes(), type=list[Note])
        except (FileNotFoundError, NotADirectoryError):
            self.notes = []
        except (OSError, DecodeError, UnicodeError) as error:
            self._set_aside(error)

    def put(self, note: Note) -> None:
        """One with no words is removed."""
        self.load()
        by_id = {it.id: it for it in self.notes} | {note.id: note}
        self._save([it for it in by_id.values() if it.words.strip()])

    def send(self, ref: str, name: str, notes: Sequence[Note]) -> None:
        sent = {(note.id, note.words) for note in notes}

        def begun(_: Json) -> None:
            self.sending = False
            self._toasts.say(f"{name} has your notes.", "finished", 4)
            self.load()
            self._save([it for it in self.notes if (it.id, it.words) not in sent])

        def refused(why: str) -> None:
            self.sending, self.refusal = False, why
            self._toasts.say(f"Your notes for {name} are kept: {why}", "failed")
            self.on_change()

        self.sending, self.refusal = True, ""
        self._link.ask("tab.prompt", begun, refused, tab_id=ref, text=prompt_of(notes))

    def _save(self, notes: list[Note]) -> None:
        self.notes = notes
        try:
            state_files.private_dir(self._path.parent)
            if notes:
                state_files.replace_file(self._path, json.encode(notes))
            else:
                self._path.unlink(missing_ok=True)
            self._unsaved = False
        except (OSError, RoostError) as error:
            self._unsaved = True
            self._toasts.say(f"Send your notes before you detach. Not saved: {error}", "failed")
        self.on_change()

    def _set_aside(self, error: Exception) -> None:
        kept = self._path.with_suffix(".unreadable")
        try:
            self._path.replace(kept)
        except OSError:
            kept = self._path
        self._toasts.say(f"Earlier notes cannot be read ({error}). They are in {kept}", "failed")
