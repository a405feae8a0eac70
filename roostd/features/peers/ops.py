"""Ops by which agents see each other's work."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal, get_args

from roost_protocol import RoostError
from roost_protocol.ops import peers as ops
from roost_protocol.text import one_line
from roostd.daemon.feature import Caller, handler
from roostd.features.peers import rules
from roostd.features.peers.callers import session_of
from roostd.features.peers.rules import Peer, Spot
from roostd.features.peers.tracking import Peers, spot_of

# These answers go into a model's context.
MAX_LISTED = 20
MAX_CONFLICTS = 50
MAX_WORD_CHARS = 80
DAY_SECONDS = 24 * 60 * 60


class PeersOps:
    def __init__(self, peers: Peers) -> None:
        self._peers = peers

    @handler
    def list_peers(self, params: ops.PeersList, caller: Caller) -> ops.PeerListing:
        peers, you = self._peers, None
        if params.caller:
            with self._calling(caller, params.caller) as (_, you):
                pass
        newest_first = sorted(peers.all.values(), key=lambda peer: -peer.seen_at)
        views = [_view(peers, peer) for peer in newest_first if peer is not you]
        active = [view for view in views if view.status in ("active", "stale")]
        dormant = [view for view in views if view.status == "dormant"]
        recent = [view for view in views if view.status in ("completed", "abandoned")]
        return ops.PeerListing(
            _view(peers, you) if you else None,
            active,
            dormant[:MAX_LISTED],
            recent[:MAX_LISTED],
            {"active": len(active), "dormant": len(dormant), "recent": len(recent)},
            [
                ops.PeerOverlap([peers.label(one), peers.label(other)], _shown(spots[:MAX_LISTED]))
                for one, other, spots in peers.overlaps(time.time())
            ],
        )

    @handler
    def check(self, params: ops.PeersCheck, caller: Caller) -> ops.PeerVerdict:
        if not params.paths and not params.branches:
            raise RoostError("invalid-param", "give the paths or the branches to check")
        with self._calling(caller, params.caller) as (peers, you):
            conflicts = _conflicts(peers, you, _spots(you, params.paths))
            conflicts += [
                _conflict(peers, other, "branch", other.branch, other.branch)
                for other in peers.live()
                if other is not you and other.repository == you.repository
                if other.branch and other.branch in params.branches
            ]
        return ops.PeerVerdict(not conflicts, conflicts)

    @handler
    def announce(self, params: ops.PeersAnnounce, caller: Caller) -> ops.PeerView:
        with self._calling(caller, params.caller) as (peers, you):
            _require_paths(params.files)
            if params.repo:
                directory = os.path.join(you.directory, os.path.expanduser(params.repo))
                if not os.path.isdir(directory):
                    raise RoostError("invalid-param", "repo must be the path of a directory")
                peers.move(you, directory)
            you.reopen()
            you.touch(_spots(you, params.files), time.time())
            if params.intent is not None:
                you.intent = one_line(params.intent, rules.MAX_INTENT_CHARS)
            for field in ("branch", "phase", "slug"):
                if (value := getattr(params, field)) is not None:
                    setattr(you, field, one_line(value, MAX_WORD_CHARS))
        return _view(peers, you)

    @handler
    def claim(self, params: ops.PeersClaim, caller: Caller) -> ops.PeerClaims:
        if params.action != "clear" and not params.paths:
            raise RoostError("invalid-param", f"give the paths to {params.action}")
        with self._calling(caller, params.caller) as (peers, you):
            spots, warnings = _spots(you, params.paths), []
            if params.action == "claim":
                if you.closed:
                    raise RoostError(
                        "invalid-param", f"this session is {you.closed}; announce new work first"
                    )
                claims = list(dict.fromkeys(you.claims + spots))
                if len(claims) > rules.MAX_CLAIMS:
                    raise RoostError(
                        "invalid-param",
                        f"a session holds at most {rules.MAX_CLAIMS} claims; claim their directory",
                    )
                you.claims, warnings = claims, _conflicts(peers, you, spots)
            elif params.action == "release":
                you.claims = [spot for spot in you.claims if spot not in spots]
            else:
                you.claims = []
        return ops.PeerClaims(_shown(you.claims), warnings)

    @handler
    def close(self, params: ops.PeersClose, caller: Caller) -> ops.PeerView:
        with self._calling(caller, params.caller) as (peers, you):
            if you.closed:
                raise RoostError(
                    "invalid-param", f"this session is already closed, as {you.closed}"
                )
            you.close(params.status, one_line(params.result, rules.MAX_INTENT_CHARS), time.time())
        return _view(peers, you)

    @handler
    def cleanup(self, params: ops.PeersCleanup) -> ops.PeersPruned:
        peers = self._peers
        statuses = get_args(ops.OverStatus) if params.statuses is None else params.statuses
        candidates = [
            view
            for view in (_view(peers, peer) for peer in peers.all.values())
            if view.status in statuses and view.idle_seconds >= params.older_than_days * DAY_SECONDS
        ]
        doomed = [] if params.dry_run else candidates
        for view in doomed:
            peers.forget(peers.all[view.session_id])
        return ops.PeersPruned(params.dry_run, candidates, len(doomed))

    @contextmanager
    def _calling(self, server: Caller, caller: ops.PeerCaller) -> Iterator[tuple[Peers, Peer]]:
        """Find the caller's session, and afterwards save and show what became of it."""
        if not os.path.isabs(caller.cwd) or "\0" in caller.cwd:
            raise RoostError("invalid-param", "caller.cwd must be an absolute path")
        if not (caller.session_id + caller.thread_id).isprintable():
            raise RoostError("invalid-param", "a session id cannot hold control characters")
        peers = self._peers
        you = session_of(peers, server.peer_pid, caller, time.time())
        try:
            yield peers, you
        finally:
            peers.save(you)
            peers.publish()


def _require_paths(paths: list[str]) -> None:
    if any(not path or "\0" in path for path in paths):
        raise RoostError("invalid-param", 'a path is empty or holds a NUL; "." is the directory')


def _spots(you: Peer, paths: list[str]) -> list[Spot]:
    _require_paths(paths)
    return [spot_of(path, you.directory) for path in paths]


def _shown(spots: list[Spot]) -> list[str]:
    return [spot.shown for spot in spots]


def _conflicts(peers: Peers, you: Peer, spots: list[Spot]) -> list[ops.PeerConflict]:
    others = [(other, other.holdings(time.time())) for other in peers.live() if other is not you]
    met = [
        (other, how, spot, theirs)
        for other, held in others
        for spot in spots
        for theirs, how in rules.meetings(spot, held)
    ]
    return [
        _conflict(peers, other, how, spot.shown, theirs.shown)
        for other, how, spot, theirs in met[:MAX_CONFLICTS]
    ]


def _conflict(
    peers: Peers, other: Peer, kind: Literal["claim", "touch", "branch"], asked: str, theirs: str
) -> ops.PeerConflict:
    it = _view(peers, other)
    return ops.PeerConflict(
        kind, asked, theirs, it.session_id, it.label, it.status, it.intent, it.slug, it.idle_seconds
    )


def _view(peers: Peers, peer: Peer) -> ops.PeerView:
    now, running = time.time(), peers.runs(peer)
    return ops.PeerView(
        session_id=peer.id,
        label=peers.label(peer),
        agent=peer.agent,
        tab=peer.tab_id if running and peer.tab_id else None,
        status=peer.status(now, running=running),
        repo=one_line(peer.checkout or peer.directory, rules.MAX_PATH_SHOWN),
        branch=peer.branch,
        intent=peer.intent,
        phase=peer.phase,
        slug=peer.slug,
        claims=_shown(peer.claims),
        files=[spot.shown for spot, _ in reversed(peer.touches[-MAX_LISTED:])],
        claim_count=len(peer.claims),
        touch_count=len(peer.touches),
        idle_seconds=max(0, int(now - peer.seen_at)),
        result=peer.result,
        closed_at=peer.closed_at,
    )
