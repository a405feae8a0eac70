"""Keeps each tab's branch, and the size of its change, fresh. Only events start it: no polling."""

import time
from functools import partial
from typing import NamedTuple

import trio

from roost_protocol import RoostError, events
from roost_protocol.ref import LOCAL
from roost_protocol.shapes import Checkout
from roostd.brands.base import squash, text
from roostd.core.advice import SILENCE, Advice
from roostd.core.hook import Moment
from roostd.core.model import TabState
from roostd.daemon.feature import Adviser, Context, Occasion
from roostd.features.diffs.comparing import Trees, changes_between, since_base
from roostd.features.diffs.directories import Directories
from roostd.features.diffs.keeping import Keeper
from roostd.git.names import spelled
from roostd.git.recent import Recent
from roostd.git.repository import (
    Config,
    Place,
    config_of,
    likely_root,
    main_checkout,
    place_of,
)
from roostd.git.run import git
from roostd.git.snapshots import snapshot
from roostd.system.loop import Debounce

SETTLE_SECONDS = 0.3
MAX_MEASURING = 2
MAX_REMEMBERED_SIZES = 1024
# After a measure, its checkout rests this many times as long, up to a limit.
REST_FACTOR, MAX_REST_SECONDS = 5, 10
# Squashed. Any other tool may write.
READING_TOOLS = frozenset(
    {
        *("read", "readfile", "readmanyfiles", "view", "viewimage", "ls", "list", "listdirectory"),
        *("glob", "grep", "grepsearch", "find", "search", "searchfilecontent", "toolsearch"),
        *("webfetch", "websearch", "todowrite", "todoread", "updateplan", "askuserquestion"),
    }
)


class Size(NamedTuple):
    # The base's commit, and the snapshot.
    between: tuple[str, str]
    files: int
    added: int
    removed: int


class Sizer(Adviser):
    def __init__(self, context: Context, directories: Directories, keeper: Keeper) -> None:
        reactor = self._reactor = context.reactor
        self._workspace, self._directories, self._keeper = reactor.workspace, directories, keeper
        # Tabs and seats, by id, with the time of the last event. An older snapshot will not do.
        self._stirred: dict[str, float] = {}
        self._soon = Debounce(reactor.loop, SETTLE_SECONDS, self._start_measures)
        # Each root that is being measured or is resting, and that time if it is due again.
        self._busy: dict[str, float] = {}
        self._heads = Recent[str, str](MAX_REMEMBERED_SIZES)
        self._sizes = Recent[str, Size](MAX_REMEMBERED_SIZES)
        self._shells: dict[str, tuple[bool, bool]] = {}
        self._measuring = trio.CapacityLimiter(MAX_MEASURING)
        reactor.listen(events.TabOpened, lambda it, host: self._stir(it.tab.id, host))
        reactor.listen(events.CwdChanged, lambda it, host: self._stir(it.tab_id, host))
        reactor.listen(events.TurnChanged, self._on_turn)
        reactor.listen(events.AgentReportChanged, self._on_report)
        reactor.listen(events.RepositoryChanged, self._on_repository)
        context.on_started(self._start)

    def advise(self, occasion: Occasion) -> Advice:
        hook, payload = occasion.hook, occasion.payload
        # A subagent may have a worktree of its own.
        has_moved = hook.subagent is None and self._directories.note(occasion.agent, hook.cwd)
        tool = squash(text(payload, "tool_name") or text(payload, "toolName"))
        has_run = tool and hook.moment in (Moment.ACTIVITY, Moment.REMARK)
        if has_moved or (has_run and tool not in READING_TOOLS):
            self._stir(occasion.tab.wire.id)
        return SILENCE

    def _start(self) -> None:
        for tab_id in self._tabs():
            self._stir(tab_id)

    def _on_turn(self, changed: events.TurnChanged, host: str) -> None:
        if changed.turn.outcome:
            self._stir(changed.turn.tab_id, host)

    def _on_report(self, report: events.AgentReportChanged, host: str) -> None:
        """A command has ended, or an agent has come or gone."""
        now = (report.shell_state == "at_prompt", report.hook_active)
        if host == LOCAL and (before := self._shells.get(report.tab_id, (False, False))) != now:
            self._shells[report.tab_id] = now
            if now[0] or now[1] != before[1]:
                self._stir(report.tab_id)

    def _on_repository(self, changed: events.RepositoryChanged, host: str) -> None:
        if host == LOCAL:
            self._stir_repository(changed.repository)

    def _stir_repository(self, repository: str, but_root: str = "") -> None:
        for tab_id, tab in self._tabs().items():
            if (it := tab.wire.checkout) and it.repository == repository and it.root != but_root:
                self._stir(tab_id)

    def _stir(self, tab_id: str, host: str = LOCAL) -> None:
        if host == LOCAL:
            self._stirred[tab_id] = time.monotonic()
            self._soon.request()

    def _tabs(self) -> dict[str, TabState]:
        return self._workspace.tabs | self._workspace.seats

    def _root_of(self, tab: TabState) -> str:
        return likely_root(self._directories.of_tab(tab))

    def _start_measures(self) -> None:
        tabs, stirred, self._stirred = self._tabs(), self._stirred, {}
        self._shells = {tab_id: it for tab_id, it in self._shells.items() if tab_id in tabs}
        roots = {tab_id: self._root_of(tabs[tab_id]) for tab_id in stirred if tab_id in tabs}
        for tab_id, root in roots.items():
            if root and root not in self._busy:
                self._reactor.loop.spawn(partial(self._keep_measuring, root))
            if root:
                self._busy[root] = max(self._busy.get(root, 0), stirred[tab_id])
        if left := [tabs[it] for it, root in roots.items() if not root and tabs[it].wire.checkout]:
            with self._reactor.apply(can_wait=True):
                for tab in left:
                    self._show(tab, None)

    async def _keep_measuring(self, root: str) -> None:
        try:
            while self._busy[root] and not self._reactor.stopping:
                async with self._measuring:
                    since, self._busy[root], began = self._busy[root], 0, time.monotonic()
                    checkout = await self._measure(root, since)
                with self._reactor.apply(can_wait=True):
                    for tab in self._tabs().values():
                        if self._root_of(tab) == root:
                            self._show(tab, checkout)
                self._keeper.tidy_soon()
                await trio.sleep(min(REST_FACTOR * (time.monotonic() - began), MAX_REST_SECONDS))
        finally:
            del self._busy[root]

    async def _measure(self, root: str, since: float) -> Checkout | None:
        try:
            taken = await snapshot(root, since)
            _, trees = await since_base(taken)
            size = await self._size_of(trees)
        except RoostError as error:
            return await _unmeasured(root, error.message)
        found = taken.survey
        checkout = _checkout(found.place, found.config, found.branch)
        checkout.files, checkout.added, checkout.removed = size.files, size.added, size.removed
        self._note_head(checkout, found.head)
        return checkout

    async def _size_of(self, trees: Trees) -> Size:
        size, between = self._sizes.get(trees.directory), (trees.old, trees.new)
        if not size or size.between != between:
            lines = [it.lines or (0, 0) for it in await changes_between(trees)]
            size = Size(between, len(lines), sum(it[0] for it in lines), sum(it[1] for it in lines))
        return self._sizes.keep(trees.directory, size)

    def _note_head(self, checkout: Checkout, head: str) -> None:
        """The branch that moved may be the base of another worktree's, and have merged it."""
        if self._heads.get(checkout.root, head) != head:
            self._stir_repository(checkout.repository, but_root=checkout.root)
        self._heads.keep(checkout.root, head)

    def _show(self, tab: TabState, checkout: Checkout | None) -> None:
        if checkout != tab.wire.checkout and not self._reactor.stopping:
            tab.wire.checkout = checkout
            self._workspace.save(tab)
            self._workspace.changes.emit(events.CheckoutChanged(tab.wire.id, checkout))


async def _unmeasured(root: str, why: str) -> Checkout | None:
    try:
        if not (place := await place_of(root)):
            return None
        branch = (await git(root, "branch", "--show-current")).line
        checkout = _checkout(place, await config_of(root), branch)
    except RoostError:
        return None
    checkout.unmeasured = spelled(why)
    return checkout


def _checkout(place: Place, config: Config, branch: str) -> Checkout:
    return Checkout(spelled(place.root), spelled(main_checkout(place, config)), spelled(branch))
