"""`roost reminders`."""

from roostd.cli.verbs import Invocation, option, switch, table, usage_error, verb

COLUMNS = {
    "TAB": "tab_id",
    "AGENT": "source",
    "TURNS": "turns",
    "COMMITS": "commits",
    "FAILED REVIEWS": "failed_reviews",
    "REMINDERS": "remind_count",
    "SESSION": "session_id",
}


@verb("reminders status")
def status(run: Invocation) -> None:
    """Show each session's turns, commits and failed reviews."""
    found = run.call("reminders.status")
    rows = [
        ["?" if s[key] is None else s[key] for key in COLUMNS.values()] for s in found["sessions"]
    ]
    off = "Reminders are off; `reminders = on` in config.conf turns them on."
    run.show(found, table(list(COLUMNS), rows) if found["enabled"] else off)


@verb(
    "reminders reset",
    option("session", nargs="?", metavar="SESSION-ID"),
    switch("--all", help="every session"),
)
def reset(run: Invocation) -> None:
    """Start a session's counts afresh."""
    if bool(run.args.session) == run.args.all:
        raise usage_error("give a session id, or --all")
    done = run.call("reminders.reset", session_id=run.args.session)
    run.show(done, f"reset {done['reset']} session(s)")
