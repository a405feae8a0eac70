"""Tabs that were hung up, and come back after a reboot.

At shutdown the system may end the tabs' programs before it ends the daemon. So whatever ends
without the user's hand stays in the store for a while. If the daemon outlives that, it was no
shutdown.
"""

import signal
from time import time

from msgspec import Struct, structs

from roost_protocol.shapes import Project
from roostd.core.model import TabState
from roostd.daemon.reactor import Reactor
from roostd.daemon.tabs.live_tab import LiveTab

SHUTDOWN_SECONDS = 20
ENDING_SIGNALS = (signal.SIGHUP, signal.SIGTERM, signal.SIGKILL)


class HungUp(Struct):
    tab: TabState
    project: Project


def keep_if_hung_up(reactor: Reactor, live: LiveTab, code: int) -> None:
    """Shells and agents catch the signal and exit as they please, but never by themselves."""
    tab, kept = live.tab, reactor.table("hung_up", HungUp)
    last = reactor.workspace.agents.newest_in(live.id)  # It may go just before its wrapper.
    ran_agent = last and last.process and (not last.end or time() - last.end[1] < SHUTDOWN_SECONDS)
    if live.just_typed_in() or not (code - 128 in ENDING_SIGNALS or tab.runs_shell or ran_agent):
        return
    project = structs.replace(reactor.workspace.projects[tab.wire.project_id], tabs=[])
    kept.put(live.id, HungUp(structs.replace(tab, wire=structs.replace(tab.wire)), project))

    def forget() -> None:
        with reactor.apply():
            kept.drop(tab.wire.id)

    reactor.loop.call_later(SHUTDOWN_SECONDS, forget)


def bring_back(reactor: Reactor, *, rebooted: bool) -> None:
    """Undo the closings, last first, which puts everything back in its place."""
    kept = reactor.table("hung_up", HungUp)
    for tab_id, hung_up in reversed(list(kept.items())):
        kept.drop(tab_id)
        if rebooted and tab_id not in reactor.workspace.tabs:
            reactor.workspace.put_back(hung_up.tab, hung_up.project)
