"""What is wired, as the agents' own files tell it. This changes none of them."""

from pathlib import Path

from msgspec import Struct

from roostd.brands.base import Brand
from roostd.wiring import edits, files
from roostd.wiring.key import State
from roostd.wiring.record import INTEGRATION_VERSION, Record
from roostd.wiring.versions import installed_version


class AgentStatus(Struct):
    agent: str
    allowed: bool
    installed: bool
    # Who asked, and when. None if the record does not say.
    by: str | None
    wired_at: str | None
    noticed: bool
    wired: bool = False
    up_to_date: bool = False
    integration_version: int | None = None
    # Known only for an allowed agent, since asking runs its program.
    agent_version: str | None = None
    files: list[str] = []
    # The files that some other version takes instead, while the version is not known.
    other_files: list[str] = []
    # Events with no entry of ours, and events whose entry was edited by hand.
    missing: list[str] = []
    modified: list[str] = []
    error: str | None = None


class Status(Struct):
    config_path: str
    state: State
    allowed: list[str]
    agents: list[AgentStatus]
    warnings: list[str]
    # Where the answer, and the record of what was wired, are written.
    own_files: list[str] = []
    # The brands that are not in `agents`, since they have nothing to wire.
    without_hooks: list[str] = []


def inspect(agent: Brand, home: Path, record: Record, *, allowed: bool) -> AgentStatus:
    name = agent.name
    status = AgentStatus(
        name,
        allowed,
        installed=edits.is_installed(agent, home),
        by=record.text(name, "by"),
        wired_at=record.text(name, "wired_at"),
        noticed=record.noticed(name),
    )
    version = installed_version(agent, home) if allowed and status.installed else None
    status.agent_version = ".".join(map(str, version)) if version else None
    status.up_to_date = True
    targets = edits.targets(agent, home, version)
    status.files = [str(path) for path, it in targets if it.wanted]
    status.other_files = [str(path) for path, it in targets if not it.wanted and not version]
    try:
        for edit in edits.to_wire(agent, home, version, record) if status.installed else ():
            status.wired |= bool(edit.found.ours or edit.found.modified)
            status.missing += edit.found.missing
            status.modified += edit.found.modified
            status.up_to_date &= not edit.changes
            if edit.changes and allowed:
                with edits.explained(edit.path, edit.remedy):
                    files.check_writable(edit.path)
    except edits.LeftWhole as error:
        status.error = str(error)
    status.up_to_date &= status.wired and status.error is None
    if status.wired:
        status.integration_version = record.integration_version(name) or INTEGRATION_VERSION
    return status
