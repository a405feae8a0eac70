"""The settings file and shell alias with which an older Roost wired an agent."""

import json
import re
from contextlib import suppress
from pathlib import Path

from roostd.brands import Brand
from roostd.system.config import config_dir
from roostd.wiring import files

SHELL_FILES = (".bashrc", ".bash_profile", ".bash_aliases", ".profile", ".zshrc")
FISH_FILES = (".config/fish/config.fish", ".config/fish/functions/{name}.fish")

_ROOSTCTL = r"""(?:'[^']*/roostctl'|"[^"]*/roostctl"|\S*roostctl)"""


def settings_paths(agent: Brand, home: Path) -> list[Path]:
    places = dict.fromkeys([home / ".config/roost", config_dir()])
    return [path for place in places if (path := place / agent.legacy_settings).exists()]


def alias_paths(agent: Brand, home: Path) -> list[Path]:
    alias, found = rf"^[^#\n]*--settings[^#\n]*{re.escape(agent.legacy_settings)}", []
    for path in (home / file.format(name=agent.name) for file in SHELL_FILES + FISH_FILES):
        with suppress(files.Refused):
            if re.search(alias, files.read(path) or "", re.MULTILINE):
                found.append(path)
    return found


def clean_up(agent: Brand, home: Path) -> list[str]:
    """Delete the file unless it was edited. Return what the user should know."""
    notes = []
    for path in settings_paths(agent, home):
        try:
            text = files.read(path)
            if path.is_symlink() or not _is_untouched(agent, text or ""):
                raise files.Refused(f"it is not as `{agent.name} install` wrote it")
            files.replace(path, text, None)
            notes.append(f"deleted the retired {path}")
        except files.Refused as cause:
            notes.append(f"the retired {path} stays: {cause}; delete it if you do not need it")
    return notes + [
        f"remove the `{agent.name}` alias from {path}: it names the retired {agent.legacy_settings}"
        for path in alias_paths(agent, home)
    ]


def _is_untouched(agent: Brand, text: str) -> bool:
    try:
        document = json.loads(text)
        events = document["hooks"]
        commands = {event: groups[0]["hooks"][0]["command"] for event, groups in events.items()}
        written = {
            event: [{"hooks": [{"type": "command", "command": command}]}]
            for event, command in commands.items()
            if re.fullmatch(rf"{_ROOSTCTL} {agent.name}-hook [\w-]+", command)
        }
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return False
    return bool(written) and document == {"hooks": written}
