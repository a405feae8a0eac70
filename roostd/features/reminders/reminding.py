"""Counts each session's work, keeps its number of failed reviews fresh, and reminds it."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil
import trio

from roost_protocol import RoostError
from roost_protocol.ops import reminders as ops
from roost_protocol.ops.reminders import ReminderCounts
from roostd.brands import Brand
from roostd.brands.base import text
from roostd.brands.tables import Version
from roostd.core.advice import SILENCE, Advice
from roostd.core.agent import Agent
from roostd.core.hook import Moment
from roostd.daemon.feature import Adviser, Context, Occasion, handler
from roostd.features.reminders import reviews, roborev, rules
from roostd.settings import Settings, load
from roostd.wiring.versions import installed_version

MAX_SESSIONS = 500
# Tool hooks come constantly, and ask the source no more often than this.
REFRESH_SECONDS = 5.0
# A source that took longer is not waited for.
QUICK_SECONDS = 0.1
SETTINGS = ("turn-threshold", "commit-threshold", "failed-review-threshold", "instruction")


@dataclass
class Watch:
    """What is known of a session only while this daemon runs."""

    policy: rules.Policy = field(default_factory=rules.Policy)
    head: str = ""
    version: Version | None = None
    may_have_committed: bool = False
    looked_at: float = 0.0
    slow: bool = False
    looking: trio.Event | None = None
    look_again: bool = False


class Reminders(Adviser):
    def __init__(self, context: Context) -> None:
        self._reactor, self._update_fast_path = context.reactor, context.update_fast_path
        self.counts = context.reactor.table("reminder_counts", ReminderCounts)
        self._watches: dict[str, Watch] = {}
        for counts in self.counts.values():
            counts.failed_reviews = None

    def advise(self, occasion: Occasion) -> Advice:
        hook, payload, agent = occasion.hook, occasion.payload, occasion.agent
        if not occasion.settings.flag("reminders") or hook.moment is Moment.END:
            return SILENCE
        key = f"{hook.source}:{hook.session_id}"
        counts, watch = self._counts_of(key, agent), self._watches.setdefault(key, Watch())
        after_tool = hook.moment is Moment.ACTIVITY
        # A Stop that follows a blocked one is the same turn, and is never blocked again.
        at_stop = hook.moment is Moment.STOP and payload.get("stop_hook_active") is not True
        counts.turns += at_stop
        watch.may_have_committed |= after_tool and rules.makes_commit(
            text(payload, "tool_input", "command")
        )
        is_tool = after_tool or hook.moment is Moment.TOOL_START
        if (
            not is_tool
            or watch.may_have_committed
            or occasion.now - watch.looked_at > REFRESH_SECONDS
        ):
            watch.looked_at = occasion.now
            self._refresh(key, occasion)
        if rules.is_due(counts, watch.policy, at_stop=at_stop):
            if at_stop and occasion.hearing.keep_going:
                return Advice(
                    keep_going=rules.remind(counts, watch.policy), version=watch.version or ()
                )
            if after_tool and occasion.hearing.context:
                return Advice(context=rules.remind(counts, watch.policy))
        return SILENCE

    def tabs_to_ask(self, settings: Settings) -> set[str]:
        return {
            self.counts[key].tab_id
            for key, watch in (self._watches.items() if settings.flag("reminders") else ())
            if rules.is_due(self.counts[key], watch.policy, at_stop=False)
        }

    async def wait_settled(self) -> None:
        for watch in list(self._watches.values()):
            if watch.looking is not None and not watch.slow:
                await watch.looking.wait()

    @handler
    def status(self, params: ops.RemindersQuery) -> ops.RemindersStatus:
        return ops.RemindersStatus(load().flag("reminders"), list(self.counts.values()))

    @handler
    def reset(self, params: ops.RemindersReset) -> ops.RemindersCleared:
        keys = [
            key for key, it in self.counts.items() if params.session_id in (None, it.session_id)
        ]
        if params.session_id and not keys:
            problem = f"no counts for {params.session_id}; see `roost reminders status`"
            raise RoostError("not-found", problem)
        for key in keys:
            self.forget(key)
        self._update_fast_path()
        return ops.RemindersCleared(len(keys))

    def forget(self, key: str) -> None:
        self.counts.drop(key)
        self._watches.pop(key, None)

    def _counts_of(self, key: str, agent: Agent) -> ReminderCounts:
        fresh = ReminderCounts(agent.source, agent.session.id, agent.tab_id)
        counts = self.counts.put(key, self.counts.get(key, fresh))
        counts.tab_id = agent.tab_id
        if len(self.counts) > MAX_SESSIONS:
            self.forget(next(other for other in self.counts if other != key))
        return counts

    def _refresh(self, key: str, occasion: Occasion) -> None:
        counts, watch = self.counts[key], self._watches[key]
        watch.look_again = True

        async def look(done: trio.Event) -> None:
            try:
                while watch.look_again:
                    began, committed = trio.current_time(), watch.may_have_committed
                    watch.look_again = watch.may_have_committed = False
                    watch.policy, head, failed = await trio.to_thread.run_sync(
                        _survey, occasion, abandon_on_cancel=True
                    )
                    counts.commits += committed and head not in ("", watch.head)
                    # The commit's own hook may still be on its way, and needs the old head.
                    if committed or occasion.hook.moment is not Moment.TOOL_START:
                        watch.head = head
                    watch.slow = trio.current_time() - began > QUICK_SECONDS
                    if failed and watch.version is None:
                        watch.version = await trio.to_thread.run_sync(
                            _version_of, occasion.brand, abandon_on_cancel=True
                        )
                    rules.note_reviews(counts, failed)
            finally:
                watch.looking = None
                done.set()
            self._update_fast_path()

        if watch.looking is None:
            done = watch.looking = trio.Event()
            self._reactor.loop.spawn(lambda: look(done))


def _survey(occasion: Occasion) -> tuple[rules.Policy, str, int | None]:
    env, process, settings = dict(os.environ), occasion.agent.process, occasion.settings.file
    with suppress(psutil.Error):
        env = psutil.Process(process.pid).environ() if process else env
    ours = {f"reminders-{name}": settings.get(f"reminders-{name}") for name in SETTINGS}
    policy = rules.policy_from(env, ours, roborev.hook_settings(env))
    if (checkout := reviews.checkout_at(occasion.directory)) is None:
        return policy, "", None
    if _has_roborevs_hook(occasion.brand, env):
        return policy, checkout.head, None
    if command := settings.get("reminders-command"):
        return policy, checkout.head, reviews.count_by_command(command, checkout)
    return policy, checkout.head, roborev.count(env, checkout)


def _version_of(brand: Brand) -> Version:
    """It is asked only where it matters, since that runs the agent's program."""
    matters = brand.answers.keep_going_by_context
    return (matters and installed_version(brand, Path.home())) or ()


def _has_roborevs_hook(brand: Brand, env: dict[str, str]) -> bool:
    for path in brand.hook_files(env, Path.home()):
        with suppress(OSError):
            if re.search(rb"roborev[\\\"']* agent-hook", path.read_bytes()):
                return True
    return False
