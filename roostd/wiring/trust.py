"""Keep Codex's trust entries in step with its hooks.json. Pure.

Codex runs a handler without asking if the entry `<file>:<event>:<group>:<handler>` holds its hash.
An entry is ours if it holds the hash of a handler that we write.
"""

import hashlib
import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from roostd.brands.base import Json, SharedHooks, snake, text
from roostd.wiring import plan, tomledit

# Added to the key of an entry that a deleted hook left where ours goes, until we leave again.
SET_ASIDE = ":before-roostd"


@dataclass(frozen=True)
class Goal:
    wanted: dict[str, str]  # Hashes by key.
    # The keys of the user's handlers that shift, from old to new, in file order.
    moves: dict[str, str]
    our_hashes: frozenset[str]


def digest(event: str, handler: Json) -> str:
    """Right for our handlers, whose timeouts Codex neither defaults nor clamps."""
    identity = {"event_name": snake(event), "hooks": [{"async": False} | handler]}
    spelled = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return f"sha256:{hashlib.sha256(spelled.encode()).hexdigest()}"


def goal(
    hooks: SharedHooks, old: str | None, new: str | None, file: str, aliases: Iterable[str] = ()
) -> Goal:
    """For the hooks in `file` going from `old` to `new`. Codex may know it by `aliases` too."""
    wanted: dict[str, str] = {}
    moves, hashes = {}, set()
    for event, handler in plan.every_handler(hooks).items():
        hashes.add(ours := digest(event, handler))
        _, their_old = plan.places(old, hooks, event)
        our_new, their_new = plan.places(new, hooks, event)
        wanted |= {_key(file, event, place): ours for place in our_new}
        for name in (file, *aliases):
            for before, after in zip(their_old, their_new, strict=False):
                if before != after:
                    moves[_key(name, event, before)] = _key(name, event, after)
    return Goal(wanted, moves, frozenset(hashes))


def reach(toml: str, goal: Goal, is_our_file: Callable[[str], bool]) -> str:
    """Our hash under another file's name stays: the user has trusted a copy of our handler."""
    for key, entry in tomledit.entries(toml).items():
        held = text(entry, tomledit.HASH)
        is_stale = held in goal.our_hashes and goal.wanted.get(key) != held
        if is_stale and is_our_file(_file(key)):
            toml = tomledit.remove(toml, key)
    # Handlers only move up, so in file order each one's new key has been vacated.
    for old, new in goal.moves.items():
        if old in tomledit.entries(toml):
            toml = _move(toml, old, new)
    for key, wanted in goal.wanted.items():
        if text(tomledit.entries(toml), key, tomledit.HASH) != wanted:
            if key in tomledit.entries(toml):
                toml = _move(toml, key, key + SET_ASIDE)
            toml = tomledit.add(toml, key, wanted)
    for key in tomledit.entries(toml):
        if (original := key.removesuffix(SET_ASIDE)) not in tomledit.entries(toml):
            toml = tomledit.rename(toml, key, original)
    return toml


def untrusted(toml: str, goal: Goal) -> list[str]:
    held = tomledit.entries(toml)
    return [key for key, ours in goal.wanted.items() if text(held, key, tomledit.HASH) != ours]


def snippet(goal: Goal) -> str:
    return "\n".join(tomledit.table(key, ours) + "\n" for key, ours in goal.wanted.items())


def _move(toml: str, old: str, new: str) -> str:
    if new in tomledit.entries(toml):
        toml = tomledit.remove(toml, new)
    return tomledit.rename(toml, old, new)


def _key(file: str, event: str, place: plan.Place) -> str:
    return f"{file}:{snake(event)}:{place[0]}:{place[1]}"


def _file(key: str) -> str:
    return key.rsplit(":", 3)[0]
