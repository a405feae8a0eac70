"""Change the `agent-hooks` key, and make the agents' files follow it. Every call blocks.

A call reads the key, writes it, edits the files and saves the record under one lock. The key is
written first, so no file is ever wired without consent on disk, and after a crash `ensure`
finishes the job. One agent's failure goes in the outcome; anything wider raises RoostError.

`wired` lists the agents that this call wired, except from `raise_hooks`, where it lists the
agents that nobody has been told about.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from roost_protocol import RoostError
from roost_protocol.limits import MAX_NAME_CHARS
from roost_protocol.shapes import Skipped, WiringError, WiringOutcome
from roost_protocol.text import one_line
from roostd import settings
from roostd.brands import BRANDS
from roostd.brands.tables import Plugin, Version
from roostd.system import config
from roostd.wiring import apply, edits, files, key
from roostd.wiring.key import Key
from roostd.wiring.record import LOCAL, Record
from roostd.wiring.status import Status, inspect
from roostd.wiring.versions import installed_version

# Why an agent was skipped.
UNKNOWN = "unknown"
NO_HOOKS = "no hooks"
NOT_ALLOWED = "not allowed"
NOT_INSTALLED = "not installed"
CHANGED_UNDERNEATH = "changed-underneath"
MODIFIED = "modified"


def allowed() -> list[str]:
    """The known agents in the key: none if it is off or unanswered."""
    return list(key.load().known)


def raise_hooks(agents: list[str], client: str) -> WiringOutcome:
    """Add a client's agents to the key, even over `off`, and wire all that it then allows."""
    names, outcome = _sort_out(agents)
    if not names:
        return outcome
    with _change(outcome, [*names, *allowed()]) as change:
        change.set_key(change.key.widened(names), names, one_line(client, MAX_NAME_CHARS))
        working = change.reconcile(remove=False)
        unannounced = [name for name in working if not change.record.noticed(name)]
        for name in unannounced:
            change.record.note_announced(name)
    written = key.in_order(outcome.wired + outcome.refreshed)
    outcome.refreshed = [name for name in written if name not in unannounced]
    outcome.wired = unannounced
    return outcome


def set_hooks(agents: list[str] | Literal["off"]) -> WiringOutcome:
    """Replace the key, wire what it names and unwire the rest."""
    names, outcome = ((), WiringOutcome()) if agents == "off" else _sort_out(agents)
    if names or agents == "off":
        with _change(outcome, names) as change:
            change.set_key(Key(names, off=not names), names)
            change.reconcile(remove=True)
    return outcome


def ensure(startup: bool) -> WiringOutcome:
    """Follow the key. At `startup` nothing is removed; with no answer nothing is touched."""
    acts_on = ("list",) if startup else ("list", "off")
    outcome, current = WiringOutcome(), key.load()
    if current.state in acts_on:
        with _change(outcome, current.known) as change:
            if change.key.state in acts_on:  # It may have changed while we waited for the lock.
                change.reconcile(remove=not startup)
    return outcome


def install(names: Iterable[str]) -> WiringOutcome:
    """Add these agents to the key, even over `off`, and wire them."""
    wanted, outcome = _require_known(names), WiringOutcome()
    with _change(outcome, wanted) as change:
        change.set_key(change.key.widened(wanted), wanted)
        for name in wanted:
            change.wire(name)
    return outcome


def uninstall(names: Iterable[str]) -> WiringOutcome:
    """Take these agents out of the key, which becomes `off` if none is left, and unwire them."""
    unwanted, outcome = _require_known(names), WiringOutcome()
    with _change(outcome, ()) as change:
        change.set_key(change.key.narrowed(unwanted), ())
        for name in unwanted:
            change.unwire(name)
    return outcome


def set_switch(name: str, value: str) -> None:
    """Set another key of config.conf, under the same lock."""
    path = config.config_path()
    with _change(WiringOutcome(), ()), edits.explained(path, f"Set it by hand: {name} = {value}"):
        old = files.read(path)
        files.replace(path, old, config.with_value(old or "", name, value))


def announce() -> list[str]:
    """The wired agents that nobody has been told about. Each is returned once."""
    if not _unannounced(Record()):
        return []  # Without taking the lock, which is a file too.
    with _change(WiringOutcome(), ()) as change:
        names = _unannounced(change.record)
        for name in names:
            change.record.note_announced(name)
    return names


def status() -> Status:
    home, chosen, record = user_home(), settings.load(), Record()
    current = key.parse(chosen.text(key.NAME))
    return Status(
        str(config.config_path()),
        current.state,
        list(current.known),
        [
            inspect(BRANDS[name], home, record, allowed=name in current.known)
            for name in key.wirable()
        ],
        [*chosen.file.warnings, *current.warnings, *record.warnings],
        [str(config.config_path()), str(record.path)],
        [name for name, brand in BRANDS.items() if not brand.is_wirable],
    )


@dataclass
class _Change:
    """The key and the record as they are under the lock, and the outcome so far."""

    home: Path
    versions: dict[str, Version | None]
    outcome: WiringOutcome
    key: Key
    record: Record

    def set_key(self, new: Key, asked_for: Iterable[str], by: str = LOCAL) -> None:
        if new.value != self.key.value:
            with edits.key_change(new) as (path, old, text):
                files.replace(path, old, text)
        for name in asked_for:
            # Asking for what is already allowed raises nothing, so the first asker keeps `by`.
            if name not in self.key.known or not self.record.has(name):
                self.record.note_request(name, by)
        self.key = new
        self.save_record()

    def reconcile(self, *, remove: bool) -> list[str]:
        """Return the agents that are wired now."""
        working = []
        for name in key.wirable():
            if name in self.key.known:
                if self.wire(name):
                    working.append(name)
            elif not (remove and self.unwire(name)):
                self.skip(name, NOT_ALLOWED)
        return working

    def wire(self, name: str) -> bool:
        """Return whether the agent is wired now."""
        if not edits.is_installed(BRANDS[name], self.home):
            self.skip(name, NOT_INSTALLED)
            return False
        with self.reporting(name):
            done = apply.wire(BRANDS[name], self.home, self.versions.get(name), self.record)
            if any(isinstance(edit.wiring, Plugin) and edit.found.modified for edit in done):
                self.skip(name, MODIFIED)
            if any(edit.changes for edit in done):
                was_wired = any(edit.found.ours or edit.found.modified for edit in done)
                (self.outcome.refreshed if was_wired else self.outcome.wired).append(name)
            return True
        return False

    def unwire(self, name: str) -> bool:
        """Return whether there was anything to report."""
        with self.reporting(name):
            done = apply.unwire(BRANDS[name], self.home, self.record)
            if removed := any(edit.changes for edit in done):
                self.outcome.removed.append(name)
            if modified := any(edit.found.modified for edit in done):
                self.skip(name, MODIFIED)
            return removed or modified
        return True

    def skip(self, name: str, reason: str) -> None:
        self.outcome.skipped.append(Skipped(name, reason))

    def save_record(self) -> None:
        with edits.explained(self.record.path, "Make it writable, or delete it"):
            self.record.save()

    @contextmanager
    def reporting(self, name: str) -> Iterator[None]:
        try:
            yield
        except files.ChangedUnderneath:
            self.skip(name, CHANGED_UNDERNEATH)
        except edits.LeftWhole as error:
            self.outcome.errors.append(WiringError(name, str(error)))


@contextmanager
def _change(outcome: WiringOutcome, to_wire: Iterable[str]) -> Iterator[_Change]:
    home = user_home()
    try:
        # Before the lock, since an agent can take seconds to answer.
        versions = {
            name: installed_version(BRANDS[name], home)
            for name in key.in_order(to_wire)
            if edits.is_installed(BRANDS[name], home)
        }
        with files.config_locked():
            change = _Change(home, versions, outcome, key.load(), Record())
            yield change
            change.save_record()
    except files.ChangedUnderneath as error:
        message = f"a file in {config.config_dir()} was left as it is: {error}; try again"
        raise RoostError("internal", message) from error
    except (files.Refused, edits.LeftWhole, OSError) as error:
        raise RoostError("internal", str(error)) from error


def user_home() -> Path:
    home = os.environ.get("HOME", "")
    if not os.path.isabs(home):
        raise RoostError("internal", "cannot find the agents' files: set HOME to an absolute path")
    return Path(home)


def _unannounced(record: Record) -> list[str]:
    return [
        name
        for name in key.wirable()
        if record.paths(name, "files")
        and not record.noticed(name)
        and inspect(BRANDS[name], user_home(), record, allowed=False).wired
    ]


def _sort_out(agents: Iterable[str]) -> tuple[tuple[str, ...], WiringOutcome]:
    """The known names, and an outcome in which the others are skipped."""
    names = key.normalise(agents)
    if not names or "" in names:
        raise RoostError("invalid-param", "agents must name at least one agent, and none be blank")
    known = key.in_order(names)
    others = [Skipped(it, NO_HOOKS if it in BRANDS else UNKNOWN) for it in names if it not in known]
    return known, WiringOutcome(skipped=others)


def _require_known(agents: Iterable[str]) -> tuple[str, ...]:
    names, outcome = _sort_out(agents)
    if outcome.skipped:
        raise RoostError("invalid-param", key.no_such_agent(outcome.skipped[0].agent))
    return names
