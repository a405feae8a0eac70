"""Keep an agent's trust entries in step with its hooks file. Pure.

It runs a handler without asking if the entry `<file>:<event>:<group>:<handler>` holds its hash.
An entry is ours if it holds the hash of a handler that we write.
"""

import hashlib
import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from roostd.brands.base import Json, SharedHooks, snake, text
from roostd.wiring import plan
from roostd.wiring.tomledit import Section

STATE = Section("hooks.state", any_spelling=True)
HASH = "trusted_hash"
# Added to the key of an entry that a deleted hook left where ours goes, until we leave again.
SET_ASIDE = ":before-roostd"


@dataclass(frozen=True)
class Goal:
    wanted: dict[str, str]  # Hashes by key.
    # The keys of the user's handlers that shift, from old to new, in file order.
    moves: dict[str, str]
    our_hashes: frozenset[str]


def digest(event: str, handler: Json) -> str:
    """Right for our handlers, whose timeouts the agent neither defaults nor clamps."""
    identity = {"event_name": snake(event), "hooks": [{"async": False} | handler]}
    spelled = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return f"sha256:{hashlib.sha256(spelled.encode()).hexdigest()}"


def goal(
    hooks: SharedHooks, old: str | None, new: str | None, file: str, aliases: Iterable[str] = ()
) -> Goal:
    """For the hooks in `file` going from `old` to `new`. It may go by `aliases` too."""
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
    for key, entry in STATE.entries(toml).items():
        held = text(entry, HASH)
        is_stale = held in goal.our_hashes and goal.wanted.get(key) != held
        if is_stale and is_our_file(_file(key)):
            toml = STATE.remove(toml, key)
    # Handlers only move up, so in file order each one's new key has been vacated.
    for old, new in goal.moves.items():
        if old in STATE.entries(toml):
            toml = _move(toml, old, new)
    for key, wanted in goal.wanted.items():
        if text(STATE.entries(toml), key, HASH) != wanted:
            if key in STATE.entries(toml):
                toml = _move(toml, key, key + SET_ASIDE)
            toml = STATE.add(toml, key, {HASH: wanted})
    for key in STATE.entries(toml):
        if (original := key.removesuffix(SET_ASIDE)) not in STATE.entries(toml):
            toml = STATE.rename(toml, key, original)
    return toml


def untrusted(toml: str, goal: Goal) -> list[str]:
    held = STATE.entries(toml)
    return [key for key, ours in goal.wanted.items() if text(held, key, HASH) != ours]


def table(key: str, digest: str) -> str:
    return STATE.table(key, {HASH: digest})


def snippet(goal: Goal) -> str:
    return "\n".join(table(key, ours) + "\n" for key, ours in goal.wanted.items())


def _move(toml: str, old: str, new: str) -> str:
    if new in STATE.entries(toml):
        toml = STATE.remove(toml, new)
    return STATE.rename(toml, old, new)


def _key(file: str, event: str, place: plan.Place) -> str:
    return f"{file}:{snake(event)}:{place[0]}:{place[1]}"


def _file(key: str) -> str:
    return key.rsplit(":", 3)[0]
