"""The part of doctor's report that only the daemon knows."""

import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator

import trio

from roost_protocol.ops.agents import Checks, DoctorCheck
from roost_protocol.shapes import Check, Tab
from roost_protocol.times import ago
from roostd.brands import BRANDS, Brand
from roostd.core.workspace import Workspace
from roostd.daemon.behind_ssh import behind_ssh
from roostd.daemon.hooks.intake import Intake
from roostd.daemon.hosts.fleet import Fleet
from roostd.daemon.server.ops import handler
from roostd.daemon.tabs.hung_up import kept_in
from roostd.daemon.tabs.lifetime import Tabs
from roostd.system import launch
from roostd.terminal import processes
from roostd.wiring.checks import file_checks, verdict

DROP_ADVICE = {
    "not_owner": "if that agent still runs there, its next prompt or session start retakes the tab",
    "outside_tab": "run the agent in a tab or in tmux, not under screen or a shared server",
}


def seen(name: str, detail: str) -> Check:
    return Check(name, "observation", None, detail)


class Doctor:
    def __init__(self, tabs: Tabs, intake: Intake, fleet: Fleet) -> None:
        self._tabs, self._intake, self._fleet = tabs, intake, fleet
        self.more_checks: list[Callable[[], Iterable[Check]]] = []

    @handler
    async def check(self, params: DoctorCheck) -> Checks:
        workspace = self._tabs.terminals.reactor.workspace
        tabs = [workspace.tab(params.tab_id)] if params.tab_id else list(workspace.tabs.values())
        found = [
            *_health(self._tabs, self._intake),
            *_agents(workspace, self._intake),
            *_dropped_reports([tab.wire for tab in tabs]),
            _shell_integration([tab.wire for tab in tabs if tab.runs_shell]),
            *(check for checks in self.more_checks for check in checks()),
        ]
        for tab_id in (tab.wire.id for tab in tabs):
            if far := await behind_ssh(self._tabs.terminals.running.get(tab_id), self._fleet):
                found.append(
                    verdict("tab.behind_ssh", "warn", f"tab {tab_id}: {far.problem}", far.fix)
                )
        return Checks(found + (await trio.to_thread.run_sync(file_checks) if params.files else []))


def _health(tabs: Tabs, intake: Intake) -> Iterator[Check]:
    saver = tabs.terminals.reactor.saver
    if error := saver.error:
        cause, _, fix = error.rpartition("; ")
        yield verdict("daemon.store", "fail", cause, fix)
    else:
        yield verdict("daemon.store", "ok", f"saving to {saver.store.path}")
    if not (os.path.exists(sys.executable) and os.path.exists(__file__)):
        detail = f"{sys.prefix} has been moved or removed, so a daemon that crashes would stay down"
        fix = "run `roostctl session restart` from the new installation; the tabs keep running"
        yield verdict("daemon.installation", "fail", detail, fix)
    if aside := [
        key for key, it in kept_in(tabs.terminals.reactor).items() if it.kind == "no shell"
    ]:
        detail = f"no shell would start for tab {', '.join(aside)}, which the store still has"
        fix = "correct $SHELL or its rc files, then run `roostctl session stop` and `start`"
        yield verdict("tab.reopening", "fail", detail, fix)
    keeper = tabs.keeping.link
    if tabs.keeping.is_stopped():
        detail = f"pid {keeper.pid} is stopped, so no tab can open"
        yield verdict("daemon.keeper", "fail", detail, f"run `kill -CONT {keeper.pid}`")
    else:
        yield verdict("daemon.keeper", "ok", f"pid {keeper.pid}, protocol {keeper.version}")
    if keeper.crashes:
        output = tabs.home.state_dir / launch.OUTPUT_FILE
        detail = f"this one follows {keeper.crashes} that died: {launch.last_words(output)}"
        yield verdict(
            "daemon.crashes",
            "warn",
            detail,
            f"see {output}; `roostctl session restart` clears this",
        )
    if not os.access(script := intake.spool.script, os.X_OK):
        fix = "set ROOST_STATE_DIR to a writable place that is not mounted noexec, and restart"
        yield verdict("daemon.hook_script", "fail", f"{script} cannot be run", fix)
    if when := intake.overflowed_at:
        yield verdict(
            "daemon.hook_spool",
            "warn",
            f"hook events were dropped {ago(time.time() - when)} ago, while the daemon was away",
            "each agent's next event corrects its tab; roostd.log says why the daemon was away",
        )


def _agents(workspace: Workspace, intake: Intake) -> Iterator[Check]:
    for name, brand in BRANDS.items():
        owned = [
            tab.wire
            for tab in workspace.tabs.values()
            if tab.wire.ownership and tab.wire.ownership.source == name
        ]
        tabs = ", ".join(_owned_tab(brand, tab) for tab in owned)
        yield seen(f"agent.{name}.owning", tabs or "no tab")
        if not brand.is_wirable:
            continue
        tally = intake.tallies.get(name)
        fired = f"{ago(time.time() - tally.last_fired_at)} ago" if tally else "never"
        yield seen(f"agent.{name}.last_fired", fired)
        if tally and tally.process and processes.is_alive(tally.process):
            own = brand.shared_server if name in tally.server else None
            yield verdict(
                f"agent.{name}.shared_server",
                "warn",
                f"{tally.misplaced} hook(s) ran under {tally.server}, which carries the id of "
                "whichever tab started it, so they were put on no tab",
                own.advice if own else DROP_ADVICE["outside_tab"],
            )


def _owned_tab(brand: Brand, tab: Tab) -> str:
    known = tab.ownership.metadata if tab.ownership else {}
    shown = (f" ({key} {known[key]})" for key in brand.shown_metadata if key in known)
    return f"tab {tab.id}{''.join(shown)}"


def _dropped_reports(tabs: list[Tab]) -> Iterator[Check]:
    if not any(tab.dropped_reports for tab in tabs):
        yield verdict("tab.dropped_reports", "ok", "none")
    for tab in tabs:
        if dropped := tab.dropped_reports:
            last = dropped.last
            detail = (
                f"tab {tab.id} dropped {dropped.count}, the last from {last.source}: {last.reason}"
            )
            # An agent that another one runs is meant to be dropped.
            if last.reason == "outside_tab" or not last.tab_had_owner:
                yield verdict(
                    "tab.dropped_reports",
                    "warn",
                    detail,
                    DROP_ADVICE.get(last.reason, "see `roost why`"),
                )
            else:
                yield seen("tab.dropped_reports", detail)


def _shell_integration(shells: list[Tab]) -> Check:
    if silent := [tab.id for tab in shells if tab.shell_state == "unknown"]:
        return verdict(
            "tab.shell_integration",
            "warn",
            f"no prompt marks from tab {', '.join(silent)}, so a program that reports directly "
            "and is killed keeps its last state there",
            "use bash, zsh or fish 4, and leave ROOST_SHELL_INTEGRATION unset",
        )
    return verdict("tab.shell_integration", "ok", f"{len(shells)} shell(s) mark their prompts")
