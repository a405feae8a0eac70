"""`roost close`."""

import os
import sys

from roost_protocol import RoostError
from roost_protocol.mirror import Mirror
from roostd.cli.driving import exit_statuses
from roostd.cli.refs import fleet_of, resolve
from roostd.cli.verbs import Failure, Invocation, option, switch, usage_error, verb

EXIT_KEPT = 3


@verb(
    "close",
    option("tabs", nargs="+", metavar="TAB", help="an id, a name, @AGENT or HOST:ID"),
    switch("--force", help="do not ask about an agent that is mid-turn"),
    switch("--if-idle", help="close nothing, and exit 3, if an agent is mid-turn"),
)
def close(run: Invocation) -> None:
    """Close tabs. At a terminal, it first asks about an agent that is mid-turn."""
    if run.args.force and run.args.if_idle:
        raise usage_error("give one of --force and --if-idle")
    with exit_statuses():
        refs = list(dict.fromkeys(resolve(run, name) for name in run.args.tabs))
        fleet = Mirror(fleet_of(run))
        for ref in refs:
            if ref not in fleet.tabs or fleet.tabs[ref]["stale"]:
                run.call("tab.dump", tab_id=ref)  # The daemon says why, before any has closed.
    busy = {ref: what for ref in refs if (what := _turn_in(fleet, ref))}
    if busy and not run.args.force and not _may_cut_short(run, "; ".join(busy.values())):
        raise Failure("busy", f"{'; '.join(busy.values())}, so nothing was closed", EXIT_KEPT)
    # Closing the tab that we run in ends this command too.
    refs.sort(key=lambda ref: not run.host and ref == os.environ.get("ROOST_TAB_ID"))
    for ref in refs:
        try:
            run.call("tab.close", tab_id=ref)
        except RoostError as error:
            if error.code != "not-found":  # It may have ended while we asked.
                raise
        if ref in busy and not (run.args.force or run.json or _can_ask(run)):
            run.warn(f"tab {ref} was closed in the middle of its agent's turn")
    run.show({"closed": [{"ref": ref, "mid_turn": ref in busy} for ref in refs]})


def _turn_in(fleet: Mirror, ref: str) -> str:
    """In words, or "". Agents in a tmux session outlive the tab that shows it."""
    tab = fleet.tabs.get(ref)
    if not tab or fleet.rows_in(ref) or tab["agent_lifecycle"] not in ("working", "waiting"):
        return ""
    agent = tab.get("ownership", {}).get("source", "the agent")
    return f"{agent} in tab {ref} is in the middle of a turn"


def _can_ask(run: Invocation) -> bool:
    return not run.json and os.isatty(0) and os.isatty(2)


def _may_cut_short(run: Invocation, turns: str) -> bool:
    """A script that says close means it, as after a timeout, and has nobody to ask."""
    if run.args.if_idle or not _can_ask(run):
        return not run.args.if_idle
    print(f"{turns}. Close anyway? [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
