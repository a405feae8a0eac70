"""A program's copies in `roost attach`."""

from roostd import settings
from roostd.cli.passthrough import Passthrough
from roostd.system import clipboard
from roostd.terminal import copies, osc


class Copier:
    def __init__(self, view: Passthrough, *, framed: bool) -> None:
        self._view, self._receiver = view, copies.Receiver(framed=framed)
        self._notice = ""
        self._writer = clipboard.Writer(self._note_failure)

    def take(self, kind: int, payload: bytes) -> None:
        """Give it every frame, after the view has had it."""
        for copy in self._receiver.take(kind, payload):
            if isinstance(copy, osc.LostCopy):
                self._notice = f"[not copied: {copy.why}]"
            elif settings.load().flag("program-copies"):
                self._writer.copy(copy.data, primary=copy.target == "selection")
                self._view.copy(copy)

    def take_notice(self) -> bytes:
        notice, self._notice = self._notice, ""
        return notice.encode()

    def _note_failure(self, why: str) -> None:
        self._notice = f"[{why}: only your terminal got the copy]"
