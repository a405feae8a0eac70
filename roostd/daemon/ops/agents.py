"""Ops about agents: their status and their hooks."""

from time import time

import trio
from msgspec import structs, to_builtins

from roost_protocol import RoostError
from roost_protocol.ops import agents as ops
from roost_protocol.ops.table import Empty
from roost_protocol.shapes import Lifecycle, WiringOutcome
from roostd.core import plain_report
from roostd.core.status import Status
from roostd.daemon import checks
from roostd.daemon.connection import Connection
from roostd.daemon.ops.registry import DONE, handler
from roostd.system import config
from roostd.wiring import engine
from roostd.wiring.checks import file_checks

LIFECYCLE_OF: dict[str, Lifecycle] = {
    "running": "working",
    "needs_input": "waiting",
    "idle": "finished",
    "none": "inactive",
}


@handler
def agent_report(connection: Connection, params: ops.AgentReport) -> ops.Reported:
    daemon = connection.daemon
    workspace = daemon.workspace
    tab = workspace.tabs.get(params.tab_id) or workspace.tab(params.tab_id)
    if plain_report.take(workspace, tab, params, time()):
        return ops.Reported(True, tab.wire)
    if params.ownership_action == "claim":
        daemon.tabs.live(params.tab_id).pump.drain()  # Or a late prompt mark would wipe it.
    return ops.Reported(Status(workspace, tab, tab.wire, time()).take_report(params), tab.wire)


@handler
def set_state(connection: Connection, params: ops.TabSetState) -> Empty:
    lifecycle = LIFECYCLE_OF[params.state]
    agent_report(connection, ops.AgentReport(params.tab_id, "manual", "claim", lifecycle=lifecycle))
    if params.state == "none":
        agent_report(connection, ops.AgentReport(params.tab_id, "manual", "release"))
    return DONE


@handler
def set_hook_active(connection: Connection, params: ops.TabSetHookActive) -> Empty:
    report = ops.AgentReport(params.tab_id, "legacy", "claim" if params.active else "release")
    agent_report(connection, report)
    return DONE


@handler
async def hook_answer(connection: Connection, params: ops.HookAnswer) -> dict[str, object]:
    connection.daemon.intake.drain()
    return await connection.daemon.desk.answer_for(params.pid)


@handler
async def raise_hooks(connection: Connection, params: ops.SessionSetAgentHooks) -> WiringOutcome:
    return await trio.to_thread.run_sync(engine.raise_hooks, params.agents, params.client)


@handler
async def set_hooks(connection: Connection, params: ops.AgentSetHooks) -> ops.HooksSet:
    if connection.remote:
        raise RoostError("not-supported", "a host's hooks can be lowered only on that host")
    local = await trio.to_thread.run_sync(engine.set_hooks, params.agents)
    return ops.HooksSet(str(config.config_path()), local, await connection.daemon.fleet.raise_all())


@handler
async def doctor(connection: Connection, params: ops.DoctorCheck) -> ops.Checks:
    found = checks.daemon_checks(connection.daemon, params.tab_id)
    return ops.Checks(found + (await trio.to_thread.run_sync(file_checks) if params.files else []))


@handler
async def announce(connection: Connection, params: ops.AgentAnnounce) -> ops.Announced:
    await connection.daemon.wiring.started.wait()
    outcome = await trio.to_thread.run_sync(engine.ensure, True)
    return ops.Announced(await trio.to_thread.run_sync(engine.announce), outcome.errors)


@handler
def why(connection: Connection, params: ops.TabWhy) -> ops.Story:
    workspace = connection.daemon.workspace
    status = connection.daemon.status(workspace.tab(params.tab_id))
    wire, session = status.wire, status.session
    heard = {
        "hooks": session and session.hooked,
        "OSC 7501": session and session.program_state,
        "direct reports": session and not session.hooked and not session.program_state,
        "prompt marks": wire.shell_state != "unknown",
    }
    story = ops.Story(
        wire.agent_lifecycle,
        [channel for channel, live in heard.items() if live],
        [
            ops.Signal(at, signal, said, after, note)
            for at, signal, said, note, after in workspace.evidence[wire.id]
        ],
        [structs.replace(turn, reply=None, reason=None) for turn in workspace.turns.of(wire.id)],
        wire.lifecycle_since,
    )
    if session:
        story.source, story.session_id = session.source, session.id
        story.pid = session.process.pid if session.process else None
        story.presence = (
            "exited" if session.exited else "running" if session.present else "suspended"
        )
    return story


@handler
async def wiring_status(connection: Connection, params: ops.AgentStatusQuery) -> ops.WiringStatus:
    return ops.WiringStatus(to_builtins(await trio.to_thread.run_sync(engine.status)))
