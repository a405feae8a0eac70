"""`roost names`."""

import os
import sys
from pathlib import Path

from roost_protocol import RoostError
from roost_protocol.limits import MAX_BODY_CHARS
from roostd.cli.refs import TAB, chosen_tab
from roostd.cli.verbs import Invocation, option, switch, table, usage_error, verb

COLUMNS = {
    "NAME": "name",
    "STATE": "state",
    "TAB": "tab_id",
    "AGENT": "source",
    "PROJECT": "project",
    "TASK": "task",
}
ROSTER = option("roster", metavar="ROSTER")
DIRECTORY = option("--cwd", default=".", metavar="DIR", help="in the project (default: here)")


@verb("names list", switch("--all", help="also the sessions that have given up their names"))
def list_names(run: Invocation) -> None:
    """Show which session has which name."""
    found = run.call("names.list", benched=run.args.all)
    text = table(list(COLUMNS), ([s[key] for key in COLUMNS.values()] for s in found["sessions"]))
    if found["elsewhere"]:
        text += f"\nIn use on other machines: {', '.join(found['elsewhere'])}"
    off = "Names are off; `names = on` in config.conf turns them on."
    run.show(found, text if found["enabled"] else off)


@verb("names rosters")
def rosters(run: Invocation) -> None:
    """Show the rosters. A star marks the default."""
    found = run.call("names.rosters")
    rows = [
        [
            r["name"] + " *" * r["is_default"],
            r["origin"],
            *map(", ".join, (r["projects"], r["members"])),
        ]
        for r in found["rosters"]
    ]
    run.show(found, table(["ROSTER", "FROM", "PROJECTS", "MEMBERS"], rows))


@verb(
    "names import",
    option("file", metavar="FILE", help="UTF-8 text with one name a line, or - for stdin"),
    option("--as", dest="roster", metavar="ROSTER", help="its name (default: the file's)"),
)
def import_roster(run: Invocation) -> None:
    """Make or replace a roster from a text file."""
    file, piped = run.args.file, run.args.file == "-"
    if piped and not run.args.roster:
        raise usage_error("name the roster with --as")
    with open(sys.stdin.fileno() if piped else file, "rb", closefd=not piped) as source:
        data = source.read(MAX_BODY_CHARS + 1)
    if len(data) > MAX_BODY_CHARS:
        raise RoostError("invalid-param", f"{file} is larger than {MAX_BODY_CHARS} bytes")
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise RoostError("invalid-param", f"{file} is not UTF-8; save it as that") from None
    made = run.call("names.import", roster=run.args.roster or Path(file).stem, text=text)
    run.show(made, f"{made['name']} has {len(made['members'])} name(s)")


@verb("names remove", ROSTER)
def remove(run: Invocation) -> None:
    """Delete an imported roster. Its sessions keep their names."""
    run.show(run.call("names.remove", roster=run.args.roster))


@verb("names default", ROSTER)
def default(run: Invocation) -> None:
    """Choose the roster for projects that have no link."""
    chosen = run.call("names.default", roster=run.args.roster)
    run.show(chosen, f"the default roster is {chosen['name']}")


@verb("names link", ROSTER, DIRECTORY)
def link(run: Invocation) -> None:
    """Have a project's sessions take their names from a roster."""
    done = run.call("names.link", cwd=run.path(run.args.cwd), roster=run.args.roster)
    run.show(done, f"{done['project']} drafts from {done['roster']}")


@verb("names unlink", DIRECTORY)
def unlink(run: Invocation) -> None:
    """Put a project back on the default roster."""
    done = run.call("names.link", cwd=run.path(run.args.cwd))
    run.show(done, f"{done['project']} has no link")


@verb("names bench", option("name", nargs="+", metavar="NAME"))
def bench(run: Invocation) -> None:
    """Free a name for another session."""
    done = run.call("names.bench", name=" ".join(run.args.name))
    run.show(done, f"{done['name']} is on the bench")


@verb(
    "names task",
    option("words", nargs="+", metavar="TASK"),
    option("--session", metavar="SESSION", help="a session's id or name (default: the tab's)"),
    TAB,
)
def task(run: Invocation) -> None:
    """Say what a session is working on, for its title."""
    session = run.args.session
    if not (session or run.args.tab or os.environ.get("ROOST_TAB_ID")):
        raise usage_error("name a session with --session or --tab, or run this inside its tab")
    which = {"session": session} if session else {"tab_id": chosen_tab(run)}
    done = run.call("names.task", task=" ".join(run.args.words), **which)
    run.show(done, f"{done['name']} · {done['task']}")


@verb("names stats")
def stats(run: Invocation) -> None:
    """Show how often each name has been used, and its latest task."""
    found = run.call("names.stats")
    tasks = {s["name"]: s["task"] for s in reversed(found["sessions"]) if s["task"]}
    rows = [[m["member"], m["drafts"], tasks.get(m["member"], "")] for m in found["members"]]
    run.show(found, table(["NAME", "DRAFTS", "LATEST TASK"], rows))
