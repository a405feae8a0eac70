"""The settings file and shell alias with which an older Roost wired Claude."""

import json
import re
from contextlib import suppress
from pathlib import Path

from roostd.system.config import config_dir
from roostd.wiring import files

FILE_NAME = "claude-settings.json"
SHELL_FILES = (
    ".bashrc",
    ".bash_profile",
    ".bash_aliases",
    ".profile",
    ".zshrc",
    ".config/fish/config.fish",
    ".config/fish/functions/claude.fish",
)

_COMMAND = re.compile(r"""(?:'[^']*/roostctl'|"[^"]*/roostctl"|\S*roostctl) claude-hook [\w-]+""")
_ALIAS = re.compile(rf"^[^#\n]*--settings[^#\n]*{re.escape(FILE_NAME)}", re.MULTILINE)


def settings_paths(home: Path) -> list[Path]:
    places = dict.fromkeys([home / ".config/roost", config_dir()])
    return [place / FILE_NAME for place in places if (place / FILE_NAME).exists()]


def alias_paths(home: Path) -> list[Path]:
    found = []
    for name in SHELL_FILES:
        with suppress(files.Refused):
            if _ALIAS.search(files.read(home / name) or ""):
                found.append(home / name)
    return found


def clean_up(home: Path) -> list[str]:
    """Delete the file unless it was edited. Return what the user should know."""
    notes = []
    for path in settings_paths(home):
        try:
            text = files.read(path)
            if path.is_symlink() or not is_untouched(text or ""):
                raise files.Refused("it is not as `claude install` wrote it")
            files.replace(path, text, None)
            notes.append(f"deleted the retired {path}")
        except files.Refused as cause:
            notes.append(f"the retired {path} stays: {cause}; delete it if you do not need it")
    return notes + [
        f"remove the `claude` alias from {path}: it names the retired {FILE_NAME}"
        for path in alias_paths(home)
    ]


def is_untouched(text: str) -> bool:
    try:
        document = json.loads(text)
        events = document["hooks"]
        commands = {event: groups[0]["hooks"][0]["command"] for event, groups in events.items()}
        written = {
            event: [{"hooks": [{"type": "command", "command": command}]}]
            for event, command in commands.items()
            if _COMMAND.fullmatch(command)
        }
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return False
    return bool(written) and document == {"hooks": written}
