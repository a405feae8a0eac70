"""Works out which session an MCP server speaks for."""

from contextlib import suppress

import psutil

from roost_protocol import RoostError
from roost_protocol.ops.peers import PeerCaller
from roost_protocol.text import one_line
from roostd.core.model import Process
from roostd.features.peers.rules import Peer
from roostd.features.peers.tracking import MAX_LABEL_CHARS, Peers
from roostd.terminal import processes


def session_of(peers: Peers, server_pid: int, caller: PeerCaller, now: float) -> Peer:
    """By its id, else by the server's ancestry, else a new session for the server's parent."""
    ancestors, program = _ancestry(server_pid)
    named = caller.session_id or caller.thread_id
    peer = peers.all.get(named)
    if peer is None and not caller.session_id:
        peer = _by_ancestry(peers, ancestors, hooked_only=bool(named))
    if peer is None or not peers.runs(peer):
        if not ancestors:
            raise RoostError(
                "not-found", "cannot see the calling agent's process; run it beside the daemon"
            )
        parent = ancestors[0]
        session_id = named or f"pid-{parent.pid}-{parent.started:.0f}"
        peer = peer or peers.all.get(session_id) or peers.add(session_id, program, now)
        peers.bind(peer, "", parent)
    if not peer.directory:
        peers.move(peer, caller.cwd)
    peer.seen_at = now
    return peer


def _by_ancestry(peers: Peers, ancestors: list[Process], *, hooked_only: bool) -> Peer | None:
    running = [peer for peer in peers.all.values() if peers.runs(peer)]
    for distance, process in enumerate(ancestors):
        # Without hooks, only a server's own parent is known to be its agent.
        unhooked_too = distance == 0 and not hooked_only
        if found := [p for p in running if p.process == process and (p.tab_id or unhooked_too)]:
            return max(found, key=lambda peer: peer.seen_at)
    return None


def _ancestry(server_pid: int) -> tuple[list[Process], str]:
    """The server's ancestors, nearest first, and the name of its parent."""
    ancestors, program = [], ""
    with suppress(psutil.Error):
        for process in processes.lineage(server_pid)[1:]:
            ancestors.append(processes.identity_of(process))
            program = program or process.name()
    return ancestors, one_line(program, MAX_LABEL_CHARS) or "agent"
