"""Ops for driving an agent."""

import os
import time

import trio
from msgspec import structs

from roost_protocol import RoostError
from roost_protocol.ops import turns as ops
from roost_protocol.ops.tabs import TabOpen, TabResult
from roost_protocol.shapes import Turn
from roostd.core.workspace import is_id
from roostd.daemon import spawning
from roostd.daemon.connection import Connection
from roostd.daemon.daemon import Daemon
from roostd.daemon.ops.registry import handler
from roostd.terminal.environment import LOGIN_SHELLS

# For the brief states between a signal and its twin, which no event ends.
SETTLE_SECONDS = 0.02
# No event tells of the exit of an agent that has already released its tab.
UNOWNED_SECONDS = 0.5

_adding_worktree = trio.CapacityLimiter(1)


@handler
async def spawn(connection: Connection, params: ops.AgentSpawn) -> TabResult:
    daemon, cwd = connection.daemon, os.path.expanduser(params.cwd or "~")
    if not os.path.isdir(cwd):
        raise RoostError("invalid-param", f"{cwd} is not a directory")
    if params.worktree:
        cwd = await trio.to_thread.run_sync(
            spawning.worktree, cwd, params.worktree, limiter=_adding_worktree
        )
    path = params.path
    if not path and LOGIN_SHELLS in os.environ:
        path = await trio.to_thread.run_sync(spawning.login_path)
    project_id = params.project or "0"
    if not is_id(project_id):
        project_id = daemon.workspace.ensure_project(params.project, cwd, time.time())[0].id
    request = TabOpen(project_id, cwd, params.argv, title=params.name, activate=False)
    tab = daemon.tabs.open(request, {"PATH": path} if path else {})
    tab.spawned = True
    return TabResult(tab.wire)


@handler
async def prompt(connection: Connection, params: ops.TabPrompt) -> ops.TurnNumber:
    return ops.TurnNumber(await connection.daemon.tabs.live(params.tab_id).prompter.deliver(params))


@handler
async def turns(connection: Connection, params: ops.TabTurns) -> ops.Turns:
    await connection.daemon.intake.replies.wait_settled(params.tab_id, params.reply_of or 0)
    kept = _kept(connection.daemon, params.tab_id)
    return ops.Turns(
        [t if t.number == params.reply_of else structs.replace(t, reply=None) for t in kept]
    )


@handler
async def current(connection: Connection, params: ops.TurnCurrent) -> ops.TurnNumber:
    daemon = connection.daemon
    daemon.intake.drain()
    while live := daemon.tabs.running.get(params.tab_id):
        live.pump.drain()
        session = daemon.status(live.tab).session
        if not live.prompter.busy and not (session and session.stirred_at):
            break
        await trio.sleep(SETTLE_SECONDS)
    return ops.TurnNumber(max((turn.number for turn in _kept(daemon, params.tab_id)), default=1))


@handler
async def wait(connection: Connection, params: ops.TurnWait) -> ops.TurnResult:
    daemon, tab_id = connection.daemon, params.tab_id
    while True:
        if daemon.stopping:
            raise RoostError("shutting-down", "the daemon is stopping")
        kept, tab = _kept(daemon, tab_id), daemon.workspace.tabs.get(tab_id)
        turn = daemon.workspace.turns.find(tab_id, params.turn)
        if turn and turn.outcome and not _may_go_on(daemon, turn):
            await daemon.intake.replies.wait_settled(tab_id, turn.number)
            return ops.TurnResult(turn)
        if turn is None and params.turn <= max((t.number for t in kept), default=0):
            raise RoostError(
                "invalid-param", f"turn {params.turn} of tab {tab_id} is no longer kept"
            )
        session = daemon.status(tab).session if tab else None
        unowned = turn is None and session is None
        if turn is None and (
            tab is None or (session.ended if session else _has_left(daemon, tab_id))
        ):
            raise RoostError(
                "no-agent", f"the agent in tab {tab_id} has gone, before turn {params.turn}"
            )
        patience = UNOWNED_SECONDS if unowned else float("inf")
        with trio.move_on_after(SETTLE_SECONDS if turn and turn.outcome else patience):
            await daemon.wait_tab_changed(tab_id)


@handler
def find_closed(connection: Connection, params: ops.TabFindClosed) -> ops.Found:
    workspace = connection.daemon.workspace
    named = [
        s
        for s in workspace.sessions
        if s.tab_name == params.name and s.tab_id not in workspace.tabs
    ]
    ids = [int(session.tab_id) for session in named if workspace.turns.of(session.tab_id)]
    return ops.Found(str(max(ids)) if ids else None)


def _kept(daemon: Daemon, tab_id: str) -> list[Turn]:
    if not (kept := daemon.workspace.turns.of(tab_id)):
        daemon.workspace.tab(tab_id)
    return kept


def _has_left(daemon: Daemon, tab_id: str) -> bool:
    """Whether the tab's last agent has released it and exited, with no other on its way."""
    past = [session for session in daemon.workspace.sessions if session.tab_id == tab_id]
    live = daemon.tabs.running.get(tab_id)
    return bool(past and past[-1].exited and not (live and live.prompter.may_be_starting()))


def _may_go_on(daemon: Daemon, turn: Turn) -> bool:
    """After a Stop the agent says `working` for a moment more, or on if a hook blocked it."""
    tab = daemon.workspace.tabs.get(turn.tab_id)
    session = daemon.status(tab).session if tab and tab.turn_count == turn.number else None
    working = session is not None and session.present and session.program_state == "working"
    return working and turn.outcome == "done" and session is not None and not session.stirred_at
