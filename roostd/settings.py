"""Every key of config.conf that roostd reads. The manual's table and doctor come from it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from math import isfinite
from typing import NamedTuple

from roostd.system import config


class Setting(NamedTuple):
    # Its type is the setting's: a switch, a number or text.
    default: bool | int | str
    help: str


# `BRAND` in a key stands for any brand's name. Links lead to pages of the manual.
TABLE = {
    "agent-hooks": Setting(
        "",
        "The agents that may have [hooks](hooks.md): a comma list, or `off`. Apply an edit with "
        "`roostctl agent ensure`.",
    ),
    "tab-wiring": Setting(True, "New tabs [wire some agents](agents.md#wiring-through-the-tab)."),
    "BRAND-server": Setting(False, "In new tabs, an agent that can [listens](agents.md) locally."),
    "resume-agents": Setting(True, "[Resume agents](survival.md) after a reboot or a stop."),
    "desktop-alerts": Setting(True, "Show a banner for each [alert](status.md#alerts)."),
    "notify-command": Setting("", "Run this for each alert, with JSON on its input."),
    "terminal-alerts": Setting(
        "auto",
        "The [UI](ui.md#alerts) passes alerts to your terminal: `on`, `off`, `9` or `777`. Read "
        "when it starts.",
    ),
    "prefix": Setting("ctrl-b", "The UI's prefix key, such as `alt-x`. Read when it starts."),
    "names": Setting(False, "Give each session a [name](names.md)."),
    "names-summary": Setting(False, "Have an agent write its own title, on your account."),
    "names-rest-minutes": Setting(15, "An idle session's name can be taken after this long."),
    "names-expiry-hours": Setting(24, "An unseen session's name is benched then; 0 is never."),
    "names-BRAND-title-seconds": Setting(30, "How long to wait for an agent's own title."),
    "reminders": Setting(False, "[Remind](reminders.md) agents of failed reviews."),
    "reminders-command": Setting("", "Prints the number of failed reviews, in place of roborev."),
    "reminders-turn-threshold": Setting(5, "Turns between reminders."),
    "reminders-commit-threshold": Setting(0, "Commits between reminders."),
    "reminders-failed-review-threshold": Setting(4, "New failed reviews that bring a reminder."),
    "reminders-instruction": Setting("Invoke the $roborev-fix skill now.", "What an agent hears."),
    "peers": Setting(False, "Warn an agent about to edit [another's files](peers.md)."),
}


class Settings(NamedTuple):
    """The file at one moment. A value that is unset or unsound reads as its default."""

    file: config.Config

    def flag(self, key: str, brand: str = "") -> bool:
        return self.file.flag(key.replace("BRAND", brand), bool(TABLE[key].default))

    def number(self, key: str, brand: str = "") -> float:
        given = _amount(self.file.get(key.replace("BRAND", brand)))
        return float(TABLE[key].default) if given is None else given

    def text(self, key: str) -> str:
        return self.file.get(key, str(TABLE[key].default))

    def problems(self) -> Iterator[str]:
        """The lines whose values are passed over."""
        for pattern, (default, _) in TABLE.items():
            for key, value in self.file.values.items():
                if not value or not re.fullmatch(pattern.replace("BRAND", "[a-z0-9]+"), key):
                    continue
                if isinstance(default, bool) and value.lower() not in config.FLAGS:
                    yield f"`{key} = {value}` is ignored: it takes on or off"
                elif type(default) is int and _amount(value) is None:
                    yield f"`{key} = {value}` is ignored: it takes a number, 0 or more"


def load() -> Settings:
    return Settings(config.load())


def _amount(text: str) -> float | None:
    with suppress(ValueError):
        if isfinite(value := float(text)) and value >= 0:
            return value
    return None
