"""Follows what each session edits and claims, warns those that meet, and shows it on their tabs."""

import os
import time
from collections import Counter
from collections.abc import Iterator
from itertools import combinations

from roost_protocol import events
from roost_protocol.text import one_line
from roostd.brands import BRANDS
from roostd.brands.touches import edited_paths, went_wrong
from roostd.core.advice import SILENCE, Advice
from roostd.core.hook import Moment
from roostd.core.model import Process
from roostd.daemon.feature import Adviser, Context, Occasion
from roostd.features.peers import rules
from roostd.features.peers.rules import Peer, Spot
from roostd.settings import Settings
from roostd.system.checkouts import checkout_of
from roostd.terminal import processes

MAX_PEERS = 500
MAX_HELD_WARNINGS = 10
MAX_LABEL_CHARS = 40
MAX_OVERLAP_CHARS = 120
# A hook that changes nothing else is saved once in each such period.
HEARTBEAT_SECONDS = 60
AFTER_TOOL = (Moment.ACTIVITY, Moment.REMARK)


class Peers(Adviser):
    def __init__(self, context: Context) -> None:
        self._reactor, self._workspace = context.reactor, context.reactor.workspace
        self._update_fast_path = context.update_fast_path
        self.all = context.reactor.table("peer", Peer)
        context.reactor.on_exit.append(lambda process: self.publish())
        context.on_started(self._start)
        # Warnings that wait for a hook that can carry them, by session.
        self._held: dict[str, list[str]] = {}
        # As of the last `refresh`.
        self._live_ids: list[str] = []
        self._sharing_tabs: set[str] = set()
        self._awaits_lapse = False

    def _start(self) -> None:
        for peer in self.all.values():
            if peer.process and processes.is_alive(peer.process):
                self.bind(peer, peer.tab_id, peer.process)
        self.refresh()

    def advise(self, occasion: Occasion) -> Advice:
        hook, agent, now = occasion.hook, occasion.agent, occasion.now
        peer = self.all.get(hook.session_id) or self.add(hook.session_id, agent.source, now)
        before = (peer.tab_id, peer.process, peer.repository, peer.branch, peer.closed)
        beat_is_due = now // HEARTBEAT_SECONDS != peer.seen_at // HEARTBEAT_SECONDS
        peer.agent, peer.seen_at = agent.source, now
        self.bind(peer, agent.tab_id, agent.process)
        directory = occasion.directory
        if directory.startswith("/") and "\0" not in directory:
            self.move(peer, directory)

        is_tool = hook.moment is Moment.TOOL_START or hook.moment in AFTER_TOOL
        paths = edited_paths(occasion.payload) if is_tool else []
        spots = [spot_of(path, peer.directory) for path in paths]
        if spots or hook.moment is Moment.PROMPT:
            peer.reopen()
        if spots and hook.moment in AFTER_TOOL and not went_wrong(occasion.payload):
            peer.touch(spots, now)
        warns = occasion.settings.flag("peers")
        if warns and (news := list(self._warnings(peer, spots, now))):
            self._held[peer.id] = [*self._held.get(peer.id, ()), *news][-MAX_HELD_WARNINGS:]

        after = (peer.tab_id, peer.process, peer.repository, peer.branch, peer.closed)
        changed = bool(spots) or before != after or self._live_ids != [p.id for p in self.live()]
        if changed or beat_is_due:
            self.save(peer)
        if changed:
            self.refresh()
        if warns and occasion.hearing.context:
            return Advice("\n".join(self._held.pop(peer.id, ())))
        return SILENCE

    def tabs_to_ask(self, settings: Settings) -> set[str]:
        return self._sharing_tabs if settings.flag("peers") else set()

    def add(self, session_id: str, agent: str, now: float) -> Peer:
        if len(self.all) >= MAX_PEERS:
            self.forget(min(self.all.values(), key=lambda it: (self.runs(it), it.seen_at)))
        peer = self.all[session_id] = Peer(session_id, agent, now)
        return peer

    def save(self, peer: Peer) -> None:
        self.all.put(peer.id, peer)

    def forget(self, peer: Peer) -> None:
        self.all.drop(peer.id)
        self._held.pop(peer.id, None)

    def bind(self, peer: Peer, tab_id: str, process: Process | None) -> None:
        """Say where the session runs now. A dormant one resumes by this."""
        peer.tab_id, peer.process = tab_id, process
        if process and process not in self._reactor.watched and processes.is_alive(process):
            self._reactor.watch(process)

    def move(self, peer: Peer, directory: str) -> None:
        peer.directory = directory
        peer.checkout, peer.repository, peer.branch = checkout_of(directory)

    def runs(self, peer: Peer) -> bool:
        if not peer.tab_id:
            return peer.process in self._reactor.watched
        if peer.process and peer.process not in self._reactor.watched:
            return False
        return self._workspace.agents.in_session(peer.agent, peer.id) is not None

    def live(self) -> list[Peer]:
        """The active and the stale. Only their claims and edits count."""
        return [peer for peer in self.all.values() if not peer.closed and self.runs(peer)]

    def label(self, peer: Peer) -> str:
        tab = self._workspace.find_place(peer.tab_id) if self.runs(peer) else None
        name = one_line((tab and tab.wire.session_name) or peer.slug or peer.agent, MAX_LABEL_CHARS)
        return f"{name} ({'' if tab.seat else 'tab '}{peer.tab_id})" if tab else name

    def overlaps(self, now: float) -> Iterator[tuple[Peer, Peer, list[Spot]]]:
        holders = [(peer, held) for peer in self.live() if (held := peer.holdings(now))]
        for (one, ours), (other, theirs) in combinations(holders, 2):
            if spots := rules.shared(ours, theirs):
                yield one, other, spots

    def refresh(self) -> None:
        """Work out again which tabs have company, and what each shows."""
        now, live = time.time(), self.live()
        self._live_ids = [peer.id for peer in live]
        repositories = [
            {peer.repository, *(spot.repository for spot in peer.holdings(now))} - {""}
            for peer in live
        ]
        sessions_in = Counter(repository for own in repositories for repository in own)
        self._sharing_tabs = {
            peer.tab_id
            for peer, own in zip(live, repositories, strict=True)
            if peer.tab_id and peer.agent in BRANDS and BRANDS[peer.agent].answers.context
            if any(sessions_in[repository] > 1 for repository in own)
        }
        self._show_overlaps(now)

    def publish(self) -> None:
        """For a change that no hook brought."""
        with self._reactor.apply():
            if not self._reactor.stopping:
                self.refresh()
                self._update_fast_path()

    def _warnings(self, peer: Peer, spots: list[Spot], now: float) -> Iterator[str]:
        for other in self.live() if spots else ():
            held = {} if other is peer else other.holdings(now)
            for spot in spots:
                if (met := rules.meetings(spot, held)) and peer.is_news(other, spot):
                    yield rules.warning(spot, other, self.label(other), *met[0], now)

    def _show_overlaps(self, now: float) -> None:
        company: dict[str, list[tuple[Peer, list[Spot]]]] = {}
        for one, other, spots in self.overlaps(now):
            company.setdefault(one.tab_id, []).append((other, spots))
            company.setdefault(other.tab_id, []).append((one, spots))
        for tab_id, tab in (self._workspace.tabs | self._workspace.seats).items():
            line = self._overlap_line(company[tab_id]) if tab_id in company else None
            if line != tab.wire.overlaps:
                tab.wire.overlaps = line
                self._workspace.save(tab)
                self._workspace.changes.emit(events.OverlapsChanged(tab_id, line))
        if company and not self._awaits_lapse:
            # One wake-up, for when the oldest edit stops counting.
            left = (at + rules.RECENT_SECONDS - now for p in self.live() for _, at in p.touches)
            if wait := min((seconds for seconds in left if seconds > 0), default=0):
                self._awaits_lapse = True
                self._reactor.loop.call_later(wait + 1, self._on_lapse)

    def _overlap_line(self, company: list[tuple[Peer, list[Spot]]]) -> str:
        first, *rest = dict.fromkeys(spot for _, spots in company for spot in spots)
        what = first.shown.rpartition("/")[2] + (f" +{len(rest)}" if rest else "")
        who = ", ".join(self.label(other) for other, _ in company)
        return one_line(f"{what} with {who}", MAX_OVERLAP_CHARS)

    def _on_lapse(self) -> None:
        self._awaits_lapse = False
        self.publish()


def spot_of(path: str, directory: str) -> Spot:
    """The path need not exist yet."""
    path = os.path.expanduser(path) if path.startswith("~/") else path
    real = os.path.realpath(os.path.join(directory, path))
    checkout = checkout_of(real)
    inside = real.removeprefix(checkout.root)
    return Spot(checkout.repository, inside.strip("/") if checkout.root else inside.rstrip("/"))
