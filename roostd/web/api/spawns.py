"""Which requests have started an agent. On disk, because the daemon knows no spawn's token."""

import logging
from pathlib import Path

from msgspec import DecodeError, json

from roostd.system.state_files import replace_file

log = logging.getLogger(__name__)

MAX_SPAWNS = 200


class Spawns:
    def __init__(self, path: Path) -> None:
        self._path = path
        # By token, the oldest first. None while it is not known whether one has started.
        self.refs: dict[str, str | None] = {}
        try:
            self.refs = json.decode(path.read_bytes(), type=dict[str, str | None])
        except FileNotFoundError:
            pass
        except (OSError, ValueError, DecodeError):
            log.warning("%s cannot be read, so a repeated request may start a second agent", path)

    def note(self, token: str, ref: str | None) -> None:
        self.refs = dict([*self.refs.items(), (token, ref)][-MAX_SPAWNS:])
        self._save()

    def forget(self, token: str) -> None:
        self.refs.pop(token, None)
        self._save()

    def _save(self) -> None:
        try:
            replace_file(self._path, json.encode(self.refs))
        except OSError as error:
            log.warning("cannot write %s: %s", self._path, error.strerror)
