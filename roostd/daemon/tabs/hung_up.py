"""Tabs that ended without the user's hand, and come back at the next start.

At shutdown the system may end the tabs' programs before it ends the daemon, and they exit as they
please. So whatever ends stays in the store for a while. If the daemon outlives that, it was no
shutdown.
"""

import re
import signal
import time
from typing import Literal

from msgspec import Struct, structs

from roost_protocol.shapes import Project
from roostd.core.model import TabState
from roostd.daemon.reactor import Reactor
from roostd.daemon.store.table import Table
from roostd.daemon.tabs.live_tab import LiveTab

SHUTDOWN_SECONDS = 20
# A program that ends this soon, with no key pressed, never got going.
START_SECONDS = 5
ENDING_STATUSES = {128 + number for number in (signal.SIGHUP, signal.SIGTERM, signal.SIGKILL)}
LEAVES_A_SHELL = re.compile(rb"(?:\b(?:exit|logout)[ \d]*[\r\n]+|\x04)\Z")

Kind = Literal["likely", "in doubt", "no shell"]


class HungUp(Struct):
    tab: TabState
    project: Project
    # One in doubt returns only if nobody asked the daemon to stop. One whose shell could not start
    # returns whenever the next daemon starts.
    kind: Kind = "likely"


def kept_in(reactor: Reactor) -> Table[HungUp]:
    return reactor.table("hung_up", HungUp)


def may_return(reactor: Reactor, tab_id: str) -> bool:
    """Whether it is kept for as long as it takes to get a shell."""
    return tab_id in kept_in(reactor) and kept_in(reactor)[tab_id].kind == "no shell"


def keep_if_hung_up(reactor: Reactor, live: LiveTab, code: int) -> None:
    tab, by_hand = live.tab, live.just_typed_in()
    if tab.runs_shell and by_hand and LEAVES_A_SHELL.search(live.last_keys):
        return
    never_ran = time.monotonic() - live.began_at < START_SECONDS or (
        code and tab.wire.shell_state == "unknown"
    )
    if live.reopened and live.typed_at is None and never_ran and code not in ENDING_STATUSES:
        keep(reactor, tab, "no shell")
        return
    last = reactor.workspace.agents.newest_in(live.id)  # It may go just before its wrapper.
    is_recent = last and (not last.end or time.time() - last.end[1] < SHUTDOWN_SECONDS)
    ran_agent = last and last.process and is_recent and not by_hand
    keep(reactor, tab, "likely" if code or tab.runs_shell or ran_agent else "in doubt")

    def forget() -> None:
        with reactor.apply():
            kept_in(reactor).drop(tab.wire.id)

    reactor.loop.call_later(SHUTDOWN_SECONDS, forget)


def keep(reactor: Reactor, tab: TabState, kind: Kind) -> None:
    project = structs.replace(reactor.workspace.projects[tab.wire.project_id], tabs=[])
    copy = structs.replace(tab, wire=structs.replace(tab.wire))
    kept_in(reactor).put(tab.wire.id, HungUp(copy, project, kind))


def forget_those_in_doubt(reactor: Reactor) -> None:
    kept = kept_in(reactor)
    for tab_id in [tab_id for tab_id, it in kept.items() if it.kind == "in doubt"]:
        kept.drop(tab_id)


def bring_back(reactor: Reactor, *, rebooted: bool) -> None:
    """Undo the closings, last first, which puts everything back in its place."""
    kept = kept_in(reactor)
    for tab_id, hung_up in reversed(list(kept.items())):
        kept.drop(tab_id)
        if (rebooted or hung_up.kind == "no shell") and tab_id not in reactor.workspace.tabs:
            reactor.workspace.put_back(hung_up.tab, hung_up.project)
