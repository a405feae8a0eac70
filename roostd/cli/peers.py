"""`roost peers` and `roost mcp`. Imports wait until they are needed, so that `peers` is quick."""

import os
import sys
from importlib.util import find_spec

from roost_protocol import RoostError
from roostd.cli.verbs import Invocation, option, switch, table, usage_error, verb

NO_SDK = (
    "the MCP server needs its extra: in roostd's clone, run `pip install '.[mcp]'` (roostd[mcp])"
)
HEADER = ("SESSION", "STATUS", "IDLE", "REPO", "BRANCH", "CLAIMS", "EDITED", "INTENT")
REGISTRATION = (
    switch("--yes", "-y", help="do not ask"),
    switch("--dry-run", help="show the plan, and write nothing"),
    option("--only", metavar="NAME[,NAME]", help="just these agents"),
)


@verb("peers", switch("--all", help="dormant and closed sessions too"))
def peers(run: Invocation) -> None:
    """Show what each agent session has claimed and edited, and where they overlap."""
    found = run.call("peers.list")
    sessions = found["active"] + (found["dormant"] + found["recent"] if run.args.all else [])
    rows = [
        (
            *(it["label"], it["status"], f"{it['idle_seconds'] // 60}m"),
            *(os.path.basename(it["repo"]), it["branch"] or "-", ", ".join(it["claims"]) or "-"),
            *(it["touch_count"], it["result"] or it["intent"] or "-"),
        )
        for it in sessions
    ]
    overlaps = [
        f"{' and '.join(it['labels'])} overlap on {', '.join(it['paths'])}"
        for it in found["overlaps"]
    ]
    text = "\n".join([table(HEADER, rows), "", *(overlaps or ["No overlaps."])])
    run.show(found, text if rows else "No agent session is running.")


@verb("mcp")
def serve(run: Invocation) -> None:
    """Serve the coordination tools on stdio. `mcp install` and `mcp uninstall` register them."""
    run.refuse_host("the MCP server works beside its agent")
    if find_spec("mcp") is None:
        raise RoostError("not-installed", NO_SDK)
    from roostd.cli import mcp_server

    # Each call stands for a command of its own, which may start the daemon.
    mcp_server.serve(lambda: Invocation(run.program, run.args).connect_here())


@verb("mcp install", *REGISTRATION)
def install(run: Invocation) -> int:
    """Register the MCP server with the installed agents, after showing the changes."""
    if find_spec("mcp") is None:
        raise RoostError("not-installed", NO_SDK)
    # In full, since an agent that a desktop starts has a short PATH.
    program = os.path.abspath(sys.argv[0])
    return _register(run, program if os.path.basename(program) == "roost" else "roost")


@verb("mcp uninstall", *REGISTRATION)
def uninstall(run: Invocation) -> int:
    """Remove the MCP server from the agents' settings."""
    return _register(run, None)


def _register(run: Invocation, program: str | None) -> int:
    from roostd.brands import BRANDS
    from roostd.cli.install import agrees
    from roostd.wiring import edits, engine, files, key, mcp
    from roostd.wiring.jsontree import Malformed

    run.refuse_host("this changes the agents' files on one machine")
    names = list(mcp.agents()) if run.args.only is None else key.split(run.args.only)
    if not names or set(names) - set(mcp.agents()):
        raise usage_error(f"--only takes some of: {', '.join(mcp.agents())}")
    home, changes, problems, written = engine.user_home(), [], [], []
    for name in names:
        path = mcp.settings_file(name, home)
        try:
            if program and not edits.is_installed(BRANDS[name], home):
                problems += [f"{name} is not installed"] if run.args.only else []
            elif (change := mcp.plan(name, path, program)).new != change.old:
                changes.append(change)
        except (files.Refused, Malformed) as error:
            problems.append(f"{name}: {path} was left as it is: {error}")
    plan = [
        f"{it.agent}: add to {it.path}\n{mcp.snippet(it.agent, program)}"
        if program
        else f'{it.agent}: remove the server "{mcp.SERVER}" from {it.path}'
        for it in changes
    ]
    if not run.json:
        run.show(None, "\n".join(plan) or ("" if problems else "Nothing to change."))
    goes_ahead = bool(changes) and not run.args.dry_run
    # Taking our own entry out needs no consent.
    declined = goes_ahead and program is not None and not (run.args.yes or agrees(run))
    for change in changes if goes_ahead and not declined else ():
        try:
            mcp.apply(change)
            written.append(change.agent)
        except files.Refused as error:
            problems.append(f"{change.agent}: {change.path} was left as it is: {error}")
    for problem in problems:
        run.warn(problem)
    done = f"Changed {', '.join(written)}; it applies from their next start."
    undo = " To undo: roost mcp uninstall" if program else ""
    outcome = {"changes": plan, "written": written, "problems": problems}
    run.show(outcome, done + undo if written else "")
    return int(declined or bool(problems))
