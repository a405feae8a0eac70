"""The part of doctor's report that only the daemon knows."""

import os
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

from roost_protocol.shapes import Check, Tab
from roost_protocol.times import ago
from roostd.brands import BRANDS
from roostd.system import launch

if TYPE_CHECKING:
    from roostd.daemon.daemon import Daemon

DROP_ADVICE = {
    "not_owner": "if that agent still runs there, its next prompt or session start retakes the tab",
    "outside_tab": "run the agent directly in a tab, not under tmux or a shared server",
}
CODEX_SERVER_ADVICE = (
    "start codex with --no-daemon, or in a new tab with `tab-wiring = on`; or set "
    '`tui.terminal_title = ["thread-id"]` in its config.toml'
)


def passed(name: str, detail: str) -> Check:
    return Check(name, "check", "ok", detail)


def warning(name: str, detail: str, fix: str) -> Check:
    return Check(name, "check", "warn", detail, fix)


def seen(name: str, detail: str) -> Check:
    return Check(name, "observation", None, detail)


def daemon_checks(daemon: "Daemon", tab_id: str | None) -> list[Check]:
    workspace = daemon.workspace
    tabs = [workspace.tab(tab_id)] if tab_id else list(workspace.tabs.values())
    wires = [tab.wire for tab in tabs]
    return [
        *_health(daemon),
        *_agents(daemon),
        *_dropped_reports(wires),
        _shell_integration([tab.wire for tab in tabs if tab.runs_shell]),
    ]


def _health(daemon: "Daemon") -> Iterator[Check]:
    if error := daemon.saver.error:
        cause, _, fix = error.rpartition("; ")
        yield Check("daemon.store", "check", "fail", cause, fix)
    else:
        yield passed("daemon.store", f"saving to {daemon.saver.store.path}")
    keeper = daemon.tabs.keeper
    yield passed("daemon.keeper", f"pid {keeper.pid}, protocol {keeper.version}")
    if keeper.crashes:
        output = daemon.state_dir / launch.OUTPUT_FILE
        detail = f"this one follows {keeper.crashes} that died: {launch.last_words(output)}"
        yield warning(
            "daemon.crashes", detail, f"see {output}; `roostctl session restart` clears this"
        )
    if not os.access(script := daemon.intake.spool.script, os.X_OK):
        fix = "set ROOST_STATE_DIR to a writable place that is not mounted noexec, and restart"
        yield Check("daemon.hook_script", "check", "fail", f"{script} cannot be run", fix)
    if when := daemon.intake.overflowed_at:
        yield warning(
            "daemon.hook_spool",
            f"hook events were dropped {ago(time.time() - when)} ago, while the daemon was away",
            "each agent's next event corrects its tab; roostd.log says why the daemon was away",
        )


def _agents(daemon: "Daemon") -> Iterator[Check]:
    for name in BRANDS:
        owned = [
            tab.wire
            for tab in daemon.workspace.tabs.values()
            if tab.wire.ownership and tab.wire.ownership.source == name
        ]
        yield seen(f"agent.{name}.owning", ", ".join(map(_owned_tab, owned)) or "no tab")
        tally = daemon.intake.tallies.get(name)
        fired = f"{ago(time.time() - tally.last_fired_at)} ago" if tally else "never"
        yield seen(f"agent.{name}.last_fired", fired)
        if tally and tally.misplaced:
            yield warning(
                f"agent.{name}.shared_server",
                f"{tally.misplaced} hook(s) ran under {tally.server}, which carries the id of "
                "whichever tab started it, so they were put on no tab",
                CODEX_SERVER_ADVICE if "codex" in tally.server else DROP_ADVICE["outside_tab"],
            )


def _owned_tab(tab: Tab) -> str:
    remote = tab.ownership and tab.ownership.metadata.get("gx.remote")
    return f"tab {tab.id}" + (f" (gx.remote {remote})" if remote else "")


def _dropped_reports(tabs: list[Tab]) -> Iterator[Check]:
    if not any(tab.dropped_reports for tab in tabs):
        yield passed("tab.dropped_reports", "none")
    for tab in tabs:
        if dropped := tab.dropped_reports:
            last = dropped.last
            detail = (
                f"tab {tab.id} dropped {dropped.count}, the last from {last.source}: {last.reason}"
            )
            # An agent that another one runs is meant to be dropped.
            if last.reason == "outside_tab" or not last.tab_had_owner:
                yield warning(
                    "tab.dropped_reports", detail, DROP_ADVICE.get(last.reason, "see `roost why`")
                )
            else:
                yield seen("tab.dropped_reports", detail)


def _shell_integration(shells: list[Tab]) -> Check:
    if silent := [tab.id for tab in shells if tab.shell_state == "unknown"]:
        return warning(
            "tab.shell_integration",
            f"no prompt marks from tab {', '.join(silent)}, so a program that reports directly "
            "and is killed keeps its last state there",
            "use bash, zsh or fish 4, and leave ROOST_SHELL_INTEGRATION unset",
        )
    return passed("tab.shell_integration", f"{len(shells)} shell(s) mark their prompts")
