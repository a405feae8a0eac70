"""Every key of config.conf that roostd reads. The manual's table and doctor come from it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from math import inf, isfinite
from pathlib import Path
from typing import NamedTuple

from roost_protocol.text import one_line
from roostd.system import config, limits

MAX_PROBLEMS = 20
MAX_QUOTED_CHARS = 80
# The file is shared with Roost, which reads these.
ROOSTS_KEYS = (
    *("theme", "font-family", "font-size", "tab-min-width", "tab-max-width", "keybind"),
    *("command", "provider", "copy-on-select", "clipboard-write", "link-modifier"),
    *("word-break-chars", "show-sidebar-agents", "local-backend"),
)
# Their values are never shown.
SECRET_KEYS = ("push-url", "push-token")
# What `ui/keys.py` can take as a prefix. The other Ctrl keys are Tab, Enter and the like.
_PREFIX = (
    r"(?:ctrl|control|c)[-+ ](?:space|[a-gj-ln-z\\\]^_])|\^[a-gj-ln-z]"
    r"|(?:alt|meta|m)[-+ ](?:space|[!-~])"
)


class Setting(NamedTuple):
    # Its type is the setting's: a switch, a number or text.
    default: bool | int | str
    help: str
    # For text that is not free: a pattern for its lower case, and the same in words.
    allowed: str = ""
    takes: str = ""
    # Every line with this key counts, and whoever reads them names their faults.
    repeats: bool = False
    # For a number. A greater one reads as this.
    most: float = inf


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
    "scrollback-rows": Setting(
        limits.SCROLLBACK_ROWS,
        f"The rows of history that a tab keeps, up to {limits.MAX_SCROLLBACK_ROWS}. Open tabs "
        "take a change at `roostctl session restart`.",
        most=limits.MAX_SCROLLBACK_ROWS,
    ),
    "keep-replies-days": Setting(0, "Drop [replies](search.md) after this long; 0 is never."),
    "desktop-alerts": Setting(True, "Show a banner for each [alert](status.md#alerts)."),
    "notify-command": Setting("", "Run this for each alert, with JSON on its input."),
    "push-url": Setting("", "An ntfy topic that gets a [push](web.md#push) for each inbox item."),
    "push-token": Setting("", "An access token for that topic."),
    "push-after-seconds": Setting(120, "A push is held for this long after your last key."),
    "push-details": Setting(False, "A push may quote commands, replies and programs' titles."),
    "web-push-contact": Setting(
        "", "An email address that [push services](web.md#push) are given."
    ),
    "web-push-services": Setting("", "More Web Push services: a comma list of `HOST[:PORT]`."),
    "web": Setting(False, "Start the [web server](web.md) with the daemon."),
    "web-port": Setting(7667, "Its port, on loopback. Read when it starts."),
    "web-url": Setting("", "Its public address, or a comma list. Read when it starts."),
    "terminal-alerts": Setting(
        "auto",
        "The [UI](ui.md#alerts) passes alerts to your terminal: `on`, `off`, `9` or `777`. Read "
        "when it starts.",
        "auto|on|off|9|777",
        "auto, on, off, 9 or 777",
    ),
    "prefix": Setting(
        "ctrl-b",
        "The UI's prefix key, such as `alt-x`. Read when it starts.",
        _PREFIX,
        "a key like ctrl-a or alt-x",
    ),
    "bind": Setting("", "`KEY ACTION`: a [key](keys.md) after the prefix.", repeats=True),
    "bind-direct": Setting("", "`KEY ACTION`: a key with no prefix.", repeats=True),
    "unbind": Setting("", "`KEY`: it does nothing after the prefix.", repeats=True),
    "ui-theme": Setting(
        "default",
        "The UI's [colours](keys.md#colours).",
        "default|terminal|contrast|ember|fjord",
        "default, terminal, contrast, ember or fjord",
    ),
    "ui-appearance": Setting(
        "auto",
        "`light` or `dark`, whatever the terminal is.",
        "auto|light|dark",
        "auto, light or dark",
    ),
    "ui-color": Setting("", "`ROLE COLOR`: one colour of the theme.", repeats=True),
    "ui-true-color": Setting(
        "auto",
        "`off` reduces true colour to the 256, and `on` never does.",
        "auto|on|off",
        "auto, on or off",
    ),
    "program-copies": Setting(True, "A tab's program may [set your clipboard](ui.md#copying)."),
    "names": Setting(False, "Give each session a [name](companions.md#names)."),
    "names-summary": Setting(False, "Have an agent write its own title, on your account."),
    "names-rest-minutes": Setting(15, "An idle session's name can be taken after this long."),
    "names-expiry-hours": Setting(24, "A silent session gives up its name then; 0 is never."),
    "names-BRAND-title-seconds": Setting(30, "How long to wait for an agent's own title."),
    "reminders": Setting(
        False, "[Remind](companions.md#review-reminders) agents of failed reviews."
    ),
    "reminders-command": Setting("", "Prints the number of failed reviews, in place of roborev."),
    "reminders-turn-threshold": Setting(5, "Turns between reminders."),
    "reminders-commit-threshold": Setting(0, "Commits between reminders."),
    "reminders-failed-review-threshold": Setting(4, "New failed reviews that bring a reminder."),
    "reminders-instruction": Setting("Invoke the $roborev-fix skill now.", "What an agent hears."),
    "peers": Setting(
        False, "Warn an agent about to edit [another's files](companions.md#warnings)."
    ),
}


class Settings(NamedTuple):
    """The file at one moment. A value that is unset or unsound reads as its default."""

    file: config.Config

    def flag(self, key: str, brand: str = "") -> bool:
        return self.file.flag(key.replace("BRAND", brand), bool(TABLE[key].default))

    def number(self, key: str, brand: str = "") -> float:
        given = _amount(self.file.get(key.replace("BRAND", brand)))
        return float(TABLE[key].default) if given is None else min(given, TABLE[key].most)

    def text(self, key: str) -> str:
        setting = TABLE[key]
        given = self.file.get(key, str(setting.default))
        return (_choice(setting, given) or str(setting.default)) if setting.allowed else given

    def about(self, line: config.Line, what: str) -> str:
        place = f"line {line.number}: " if "\n" in self.file.text.strip() or line.number > 1 else ""
        return f"{place}`{_quoted(line, TABLE)}` {what}"

    def problems(self) -> Iterator[str]:
        """The lines that do not do what they seem to, each with its cure."""
        lines, known = list(self.file.lines()), _known_keys()
        last = {line.key: line for line in lines}
        faults = ((line, why) for line in lines if (why := _fault(line, last[line.key], known)))
        for line, why in islice(faults, MAX_PROBLEMS):
            yield self.about(line, f"is ignored: {why}")
        if next(faults, None):
            yield f"more lines are ignored, after these {MAX_PROBLEMS}"


def load() -> Settings:
    return Settings(config.load())


def _known_keys() -> dict[str, Setting]:
    # By the manifests' names, since the registry is slow to load and may not be imported here.
    brands = [path.stem for path in Path(__file__).with_name("brands").glob("manifests/*.toml")]
    with suppress(OSError):
        brands += [path.stem.lower() for path in config.agents_dir().glob("*.toml")]
    return {key.replace("BRAND", brand): TABLE[key] for key in TABLE for brand in brands}


def _quoted(line: config.Line, known: dict[str, Setting]) -> str:
    """A line that may hold a secret, under a mistyped key too, is cut after its first word."""
    word = re.split(r"[^\w-]", line.text)[0]
    if _nearest(word, known) in SECRET_KEYS or re.search(r"(?i)token|tk_|://", line.text):
        return one_line(word.partition("tk_")[0], MAX_QUOTED_CHARS) + " …"
    return one_line(line.text, MAX_QUOTED_CHARS)


def _fault(line: config.Line, last: config.Line, known: dict[str, Setting]) -> str | None:
    """`last` is the last line with the same key."""
    if line.key in ROOSTS_KEYS:
        return None
    if not line.key:
        nearest = _nearest(re.split("[:=]", line.text)[0], known) or _nearest(
            line.text.split()[0], known
        )
        return f"write it as `{nearest or 'key'} = value`"
    if (setting := known.get(line.key)) is None:
        nearest = _nearest(line.key, known)
        return "there is no such key; " + (
            f"did you mean `{nearest}`?" if nearest else "docs/config.md lists them"
        )
    if setting.repeats:
        return None
    if line.value != last.value:
        return f"line {last.number} sets it again"
    if not line.value:
        return None
    if isinstance(setting.default, bool):
        return None if line.value.lower() in config.FLAGS else "it takes on or off"
    if isinstance(setting.default, int):
        if (amount := _amount(line.value)) is None:
            return "it takes a number, 0 or more"
        return f"the most is {setting.most:g}, which is used" if amount > setting.most else None
    return (
        f"it takes {setting.takes}"
        if setting.allowed and not _choice(setting, line.value)
        else None
    )


def _nearest(typed: str, known: dict[str, Setting]) -> str | None:
    from difflib import get_close_matches

    spelled = typed[:MAX_QUOTED_CHARS].strip().lower().replace("_", "-")
    return next(iter(get_close_matches(spelled, [*known, *ROOSTS_KEYS], 1)), None)


def _choice(setting: Setting, given: str) -> str | None:
    """Where `on` and `off` are allowed, so is any other spelling of a switch."""
    word = given.strip().lower()
    if word in config.FLAGS:
        word = "on" if config.FLAGS[word] else "off"
    return word if re.fullmatch(setting.allowed, word) else None


def _amount(text: str) -> float | None:
    with suppress(ValueError):
        if isfinite(value := float(text)) and value >= 0:
            return value
    return None
