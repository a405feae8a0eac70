"""agent-hooks.json: who asked for each agent, and which files we made. Shared with Roost.

The agents' own files say what is wired; this only adds what they cannot. Agents and fields that
we do not know are written back as they came.
"""

import json
from pathlib import Path
from typing import Any

from roost_protocol.times import timestamp
from roostd.system.config import config_dir
from roostd.wiring import files

INTEGRATION_VERSION = 3
LOCAL = "local"


class Record:
    def __init__(self) -> None:
        self.path = config_dir() / "agent-hooks.json"
        self.warnings: list[str] = []
        self._text: str | None = None
        self._entries: dict[str, Any] = {}
        try:
            self._text = files.read(self.path)
            entries = {} if self._text is None else json.loads(self._text)
            if not isinstance(entries, dict):
                raise ValueError("it is not an object")
            self._entries = entries
        except (files.Refused, ValueError, RecursionError) as error:
            self.warnings.append(f"{self.path} is read as empty: {error}")
        self._saved = self._encode()

    def has(self, agent: str) -> bool:
        return isinstance(self._entries.get(agent), dict)

    def text(self, agent: str, field: str) -> str | None:
        value = self._get(agent, field)
        return None if value is None else str(value)

    def paths(self, agent: str, field: str) -> list[Path]:
        value = self._get(agent, field)
        names = value if isinstance(value, list) else []
        return [Path(name) for name in names if isinstance(name, str) and "\0" not in name]

    def integration_version(self, agent: str) -> int | None:
        value = self._get(agent, "integration_version")
        return value if isinstance(value, int) else None

    def noticed(self, agent: str) -> bool:
        return self._get(agent, "noticed") is True

    def note_request(self, agent: str, by: str) -> None:
        """`by` asked for this agent, which may not be installed yet."""
        self._entry(agent).update(by=by, wired_at=timestamp())

    def note_file(self, agent: str, path: Path, *, created: bool, written: bool) -> None:
        entry = self._entry(agent)
        self.note_path(agent, "files", path)
        if created:
            self.note_path(agent, "created", path)
        if written:
            entry["wired_at"] = timestamp()
        entry["integration_version"] = INTEGRATION_VERSION

    def note_path(self, agent: str, field: str, path: Path) -> None:
        self._entry(agent)[field] = list(dict.fromkeys(map(str, [*self.paths(agent, field), path])))

    def note_announced(self, agent: str) -> None:
        self._entry(agent)["noticed"] = True

    def forget(self, agent: str) -> None:
        self._entries.pop(agent, None)

    def save(self) -> None:
        text = self._encode()
        if text == self._saved:
            return
        if self.warnings and self._text is None:
            # Unreadable, so there is no text to compare with.
            files.real(self.path).unlink(missing_ok=True)
        files.replace(self.path, self._text, text, backup=bool(self.warnings))
        self._text = self._saved = text

    def _get(self, agent: str, field: str) -> object:
        return self._entries[agent].get(field) if self.has(agent) else None

    def _entry(self, agent: str) -> dict[str, Any]:
        if not self.has(agent):
            self._entries[agent] = {
                "integration_version": INTEGRATION_VERSION,
                "files": [],
                "created": [],
                "wired_at": timestamp(),
                "noticed": False,
                "by": LOCAL,
            }
        entry: dict[str, Any] = self._entries[agent]
        return entry

    def _encode(self) -> str:
        return json.dumps(self._entries, indent=2) + "\n"
