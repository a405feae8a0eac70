"""Carry out the edits to one agent's files: all of them, or none. The caller holds the lock."""

import os
from contextlib import suppress
from pathlib import Path

from roostd.brands.base import Brand
from roostd.brands.tables import Version
from roostd.wiring import edits, files
from roostd.wiring.edits import Edit, LeftWhole, explained
from roostd.wiring.record import Record


def wire(agent: Brand, home: Path, version: Version | None, record: Record) -> list[Edit]:
    planned = list(edits.to_wire(agent, home, version, record))
    _commit(planned, agent, record)
    for edit in planned:
        if edit.new is not None and edit.wiring.wanted:
            record.note_file(agent.name, edit.path, created=edit.old is None, written=edit.changes)
    return planned


def unwire(agent: Brand, home: Path, record: Record) -> list[Edit]:
    planned = list(edits.to_unwire(agent, home, record))
    _commit(planned, agent, record)
    record.forget(agent.name)
    return planned


def _commit(planned: list[Edit], agent: Brand, record: Record) -> None:
    done: list[Edit] = []
    try:
        for edit in planned:
            if edit.changes:
                with explained(edit.path, edit.remedy):
                    _make_folders(edit.path, agent, record)
                    files.replace(edit.path, edit.old, edit.new)
                done.append(edit)
    except (LeftWhole, files.ChangedUnderneath):
        # Without its trust entries, an agent would stop at its next start to ask about our hooks.
        for edit in reversed(done):
            with suppress(files.Refused):
                files.replace(edit.path, edit.new, edit.old, backup=False)
        raise
    finally:
        for folder in sorted(record.paths(agent.name, "created_dirs"), reverse=True):
            with suppress(OSError):
                folder.rmdir()  # Only if it is empty.


def _make_folders(path: Path, agent: Brand, record: Record) -> None:
    files.check_writable(path)
    for folder in reversed(path.parents):
        if not os.path.lexists(folder):
            try:
                folder.mkdir(0o700)
            except OSError as error:
                raise files.Refused(f"{folder} cannot be made ({error.strerror})") from error
            record.note_path(agent.name, "created_dirs", folder)
