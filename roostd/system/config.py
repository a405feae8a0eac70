"""config.conf: `key = value` lines, shared with Roost. The last duplicate of a key wins."""

import os
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

MAX_CONFIG_BYTES = 1 << 20
BOM = "\ufeff"

FLAGS = {
    **dict.fromkeys(("on", "true", "yes", "1", "enable", "enabled"), True),
    **dict.fromkeys(("off", "false", "no", "0", "disable", "disabled"), False),
}
_SETTING = re.compile(
    r"(?:^|(?<=\r))\ufeff?[^\S\r\n]*([^\s#=\ufeff]+)[^\S\r\n]*=([^\r\n]*)", re.MULTILINE
)
_QUOTED = r""""(?:\\.|[^"\\])*"|'[^']*'"""
# Quoted and escaped text is matched only so that a `#` inside it is passed over.
_COMMENT = re.compile(rf"{_QUOTED}|\\.|(?P<comment>(?<=[ \t])#)")


class Line(NamedTuple):
    """A line that is neither blank nor a comment. One with no `key =` has no key."""

    number: int
    text: str
    key: str = ""
    value: str = ""


class Config(NamedTuple):
    values: dict[str, str]
    warnings: tuple[str, ...] = ()
    # The file as it was read, for `lines`.
    text: str = ""

    def get(self, key: str, default: str = "") -> str:
        return self.values.get(key.lower(), default)

    def flag(self, key: str, default: bool) -> bool:
        """Read on/off, true/false, yes/no or 1/0. Anything else gives `default`."""
        return FLAGS.get(self.get(key).lower(), default)

    def lines(self) -> Iterator[Line]:
        for number, raw in enumerate(re.split(r"\r\n?|\n", self.text), 1):
            text = raw.removeprefix(BOM).strip()
            # Other formats' comments do nothing here either, which is what they mean.
            if text and not text.startswith(("#", ";", "//")):
                yield Line(number, text, *next(iter(parse(text).values.items()), ()))


class _Setting(NamedTuple):
    key: str
    # The value's place in the text, with its quotes.
    start: int
    end: int


def config_dir() -> Path:
    return Path(_config_dir())


def _config_dir() -> str:
    return (os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")) + "/roost"


def agents_dir() -> Path:
    return config_dir() / "agents"


def config_path() -> Path:
    return Path(_config_file()).absolute()


def _config_file() -> str:
    """The daemon reads it for every hook, and making a Path takes longer than that."""
    return os.environ.get("ROOST_CONFIG") or f"{_config_dir()}/config.conf"


def load() -> Config:
    """Never raises: a file that cannot be read gives no values, and a warning."""
    path = _config_file()
    try:
        # Without O_NONBLOCK, a FIFO in the file's place would hang every command.
        with open(path, "rb", opener=lambda at, flags: os.open(at, flags | os.O_NONBLOCK)) as file:
            data = file.read(MAX_CONFIG_BYTES + 1) or b""
        if len(data) <= MAX_CONFIG_BYTES:
            return parse(data.decode())
        cause = f"it is larger than {MAX_CONFIG_BYTES} bytes"
    except FileNotFoundError:
        return Config({})
    except OSError as error:
        cause = error.strerror or str(error)
    except UnicodeDecodeError:
        cause = "it is not UTF-8"
    return Config({}, (f"{config_path()} is ignored: {cause}",))


@lru_cache(1)
def parse(text: str) -> Config:
    values = {key: _unquote(text[start:end]) for key, start, end in _settings(text)}
    return Config(values, text=text)


def with_value(text: str, key: str, value: str) -> str:
    """Set `key` on every line that has it, or on a new last line. No other byte changes."""
    spelled = _spell(value)
    found = [setting for setting in _settings(text) if setting.key == key.lower()]
    if not found:
        newline = "\r\n" if "\r\n" in text else "\n"
        unfinished = text.removeprefix(BOM) and not text.endswith("\n")
        return f"{text}{newline if unfinished else ''}{key} = {spelled}{newline}"
    for _, start, end in reversed(found):
        gap = " " if text.startswith("#", end) else ""
        text = text[:start] + spelled + gap + text[end:]
    return text


def _settings(text: str) -> Iterator[_Setting]:
    for line in _SETTING.finditer(text):
        rest = _without_comment(line[2])
        start = line.start(2) + len(rest) - len(rest.lstrip())
        yield _Setting(line[1].lower(), start, start + len(rest.strip()))


def _without_comment(rest: str) -> str:
    return next((rest[: hit.start()] for hit in _COMMENT.finditer(rest) if hit["comment"]), rest)


def _unquote(value: str) -> str:
    """`"a" "b"` is a command with two words, so only a value quoted as a whole is stripped."""
    return value[1:-1] if re.fullmatch(_QUOTED, value) else value


def _spell(value: str) -> str:
    for spelled in (value, f'"{value}"', f"'{value}'"):
        if parse(f"key = {spelled}").get("key") == value:
            return spelled
    raise ValueError(f"{value!r} cannot be written on one line of config.conf")
