"""Counts each session's work, keeps its number of failed reviews fresh, and reminds it."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import psutil
import trio

from roost_protocol.ops.reminders import ReminderCounts
from roostd.brands import BRANDS
from roostd.brands.base import SharedHooks, text
from roostd.companions import reminders as rules
from roostd.core.advice import SILENCE, Advice
from roostd.core.hook import Moment
from roostd.core.model import Session
from roostd.daemon.companions import reviews
from roostd.daemon.companions.base import Companion, Occasion
from roostd.daemon.store import Records
from roostd.system.config import Config

if TYPE_CHECKING:
    from roostd.daemon.daemon import Daemon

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
    may_have_committed: bool = False
    looked_at: float = 0.0
    slow: bool = False
    looking: trio.Event | None = None
    look_again: bool = False


class Reminders(Companion):
    RECORDS = {"reminder_counts": ReminderCounts}

    def __init__(self, daemon: "Daemon", records: Records) -> None:
        super().__init__(daemon, records)
        self.counts: dict[str, ReminderCounts] = records["reminder_counts"]
        self._watches: dict[str, Watch] = {}
        for counts in self.counts.values():
            counts.failed_reviews = None

    def advise(self, occasion: Occasion) -> Advice:
        hook, payload, session = occasion.hook, occasion.payload, occasion.session
        if not occasion.settings.flag("reminders", False) or hook.moment is Moment.END:
            return SILENCE
        key = f"{session.source}:{session.id}"
        counts, watch = self._counts_of(key, session), self._watches.setdefault(key, Watch())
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
                return Advice(keep_going=rules.remind(counts, watch.policy))
            if after_tool and occasion.hearing.context:
                return Advice(context=rules.remind(counts, watch.policy))
        return SILENCE

    def tabs_to_ask(self, settings: Config) -> set[str]:
        return {
            self.counts[key].tab_id
            for key, watch in (self._watches.items() if settings.flag("reminders", False) else ())
            if rules.is_due(self.counts[key], watch.policy, at_stop=False)
        }

    async def wait_settled(self) -> None:
        for watch in list(self._watches.values()):
            if watch.looking is not None and not watch.slow:
                await watch.looking.wait()

    def forget(self, key: str) -> None:
        del self.counts[key]
        self._watches.pop(key, None)
        self.daemon.changes.unsaved["reminder_counts", key] = None

    def _counts_of(self, key: str, session: Session) -> ReminderCounts:
        counts = self.counts.setdefault(
            key, ReminderCounts(session.source, session.id, session.tab_id)
        )
        counts.tab_id = session.tab_id
        self.daemon.changes.unsaved["reminder_counts", key] = counts
        if len(self.counts) > MAX_SESSIONS:
            self.forget(next(other for other in self.counts if other != key))
        return counts

    def _refresh(self, key: str, occasion: Occasion) -> None:
        counts, watch = self.counts[key], self._watches[key]
        directory = occasion.directory
        watch.look_again = True

        async def look(done: trio.Event) -> None:
            try:
                while watch.look_again:
                    began, committed = trio.current_time(), watch.may_have_committed
                    watch.look_again = watch.may_have_committed = False
                    watch.policy, head, failed = await trio.to_thread.run_sync(
                        _survey,
                        occasion.session,
                        directory,
                        occasion.settings,
                        abandon_on_cancel=True,
                    )
                    counts.commits += committed and head not in ("", watch.head)
                    # The commit's own hook may still be on its way, and needs the old head.
                    if committed or occasion.hook.moment is not Moment.TOOL_START:
                        watch.head = head
                    watch.slow = trio.current_time() - began > QUICK_SECONDS
                    rules.note_reviews(counts, failed)
            finally:
                watch.looking = None
                done.set()
            self.daemon.desk.update_fast_path()

        if watch.looking is None:
            done = watch.looking = trio.Event()
            self.daemon.loop.spawn(lambda: look(done))


def _survey(
    session: Session, directory: str, settings: Config
) -> tuple[rules.Policy, str, int | None]:
    env = dict(os.environ)
    with suppress(psutil.Error):
        env = psutil.Process(session.process.pid).environ() if session.process else env
    ours = {f"reminders-{name}": settings.get(f"reminders-{name}") for name in SETTINGS}
    policy = rules.policy_from(env, ours, reviews.roborev_settings(env))
    if (checkout := reviews.checkout_at(directory)) is None:
        return policy, "", None
    if _has_roborevs_hook(session.source, env):
        return policy, checkout.head, None
    if command := settings.get("reminders-command"):
        return policy, checkout.head, reviews.count_by_command(command, checkout)
    return policy, checkout.head, reviews.count_by_roborev(env, checkout)


def _has_roborevs_hook(source: str, env: dict[str, str]) -> bool:
    agent = BRANDS[source]
    for hooks in agent.wiring(None):
        with suppress(OSError):
            settings = (agent.config_dir(env, Path.home()) / hooks.file).read_bytes()
            if isinstance(hooks, SharedHooks) and re.search(
                rb"roborev[\\\"']* agent-hook", settings
            ):
                return True
    return False
