"""The `agent-hooks` key: a list of agents, `off`, or unanswered."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from roostd import settings
from roostd.brands import BRANDS

NAME = "agent-hooks"
OFF_WORDS = frozenset({"off", "false", "no"})
# These once meant "every agent". They name nobody, so they are not consent.
RETIRED_WORDS = frozenset({"auto", "on", "true", "yes"})

State = Literal["list", "off", "unanswered"]


@dataclass(frozen=True)
class Key:
    known: tuple[str, ...] = ()
    # Another build that shares the file may know these, so only an explicit set drops them.
    unknown: tuple[str, ...] = ()
    off: bool = False
    warnings: tuple[str, ...] = ()

    @property
    def state(self) -> State:
        return "list" if self.known else "off" if self.off else "unanswered"

    @property
    def value(self) -> str:
        return "off" if self.off else ", ".join(self.known + self.unknown)

    def widened(self, names: Iterable[str]) -> "Key":
        return Key(in_order([*self.known, *names]), self.unknown)

    def narrowed(self, names: Iterable[str]) -> "Key":
        dropped = set(names)
        if self.state == "unanswered" and not dropped.issuperset(wirable()):
            return self  # Refusing one agent says nothing about the others.
        left = in_order(set(self.known) - dropped)
        return Key(left, self.unknown, off=not left and not self.unknown)


def load() -> Key:
    return parse(settings.load().text(NAME))


def parse(value: str) -> Key:
    words = split(value)
    if len(words) == 1 and words[0] in OFF_WORDS:
        return Key(off=True)
    if not (OFF_WORDS | RETIRED_WORDS).isdisjoint(words):
        warning = f"`{NAME} = {value}` counts as unanswered: give a list of agents, or `off` alone"
        return Key(warnings=(warning,))
    known = in_order(words)
    unknown = tuple(word for word in words if word not in known)
    warnings = tuple(f"{NAME}: {no_such_agent(word)}" for word in unknown if word not in BRANDS)
    return Key(known, unknown, warnings=warnings)


def split(value: str) -> list[str]:
    return [word for word in normalise(value.split(",")) if word]


def normalise(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(name.strip().lower() for name in names))


def wirable() -> list[str]:
    """The agents that the key can allow. The others have no hooks or plugin."""
    return [name for name, brand in BRANDS.items() if brand.is_wirable]


def in_order(names: Iterable[str]) -> tuple[str, ...]:
    """The wirable agents among `names`. No other manifest is read."""
    known = {name for name in names if name in BRANDS and BRANDS[name].is_wirable}
    return tuple(sorted(known, key=lambda name: (BRANDS[name].order, name)))


def no_such_agent(name: str) -> str:
    if name in BRANDS:
        return f"{name} has no hooks to wire, and works without them"
    return f"there is no agent {name!r} (known: {', '.join(wirable())})"
