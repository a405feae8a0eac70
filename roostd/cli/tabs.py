"""`roostctl tab …`, `notify` and `set-title`."""

import base64
import codecs
import os
import sys
from argparse import REMAINDER

from roost_protocol.client import Json
from roost_protocol.ref import Ref
from roostd.cli.refs import TAB, chosen_project, chosen_tab, resolve
from roostd.cli.verbs import Invocation, option, switch, table, usage_error, verb

# These belong to `tab set-state`, as a brand's name does to its hooks.
RESERVED_SOURCES = ("manual", "legacy")
LIFECYCLES = ("inactive", "working", "waiting", "finished", "failed")
REPORTED = ("source", "session_id", "lifecycle", "attention", "severity", "title", "body", "detail")

PROJECT = option("--project-id", "--project", default="0", metavar="PROJECT", help="an id or name")
NEW_TAB = (
    option("--cwd", default="", help="the directory to start in"),
    option("--title", default="", help="a title that programs cannot change"),
    option("--cols", type=int, default=0),
    option("--rows", type=int, default=0),
    switch("--no-activate", help="leave the selection where it is"),
    option("command", nargs=REMAINDER, help="after --: what to run (default: your shell)"),
)


def command_of(run: Invocation) -> list[str]:
    command: list[str] = run.args.command
    return command[1:] if command[:1] == ["--"] else command


def open_in(run: Invocation, project_id: str) -> Json:
    args = run.args
    return run.call(
        "tab.open",
        project_id=project_id,
        cwd=run.path(args.cwd),
        title=args.title,
        cols=args.cols,
        rows=args.rows,
        argv=command_of(run),
        activate=not args.no_activate,
    )


@verb("tab list")
def list_tabs(run: Invocation) -> None:
    """List the projects' tabs."""
    listing = run.call("tab.list")
    rows = [
        (
            tab["id"] + "*" * tab["is_active"],
            project["name"],
            tab["state"],
            tab["title"],
            tab["cwd"],
        )
        for project in listing["projects"]
        for tab in project["tabs"]
    ]
    run.show(listing, table(("TAB", "PROJECT", "STATE", "TITLE", "CWD"), rows))


@verb("tab open", PROJECT, *NEW_TAB)
def open_tab(run: Invocation) -> None:
    """Open a tab and print its id."""
    opened = open_in(run, chosen_project(run, run.args.project_id))
    run.show(opened, opened["tab"]["id"])


@verb("tab close", TAB)
def close(run: Invocation) -> None:
    """Hang a tab up."""
    run.show(run.call("tab.close", tab_id=chosen_tab(run)))


@verb(
    "tab send",
    TAB,
    option("text", nargs="?", help="text to type as it is, or - for standard input"),
    option("--bytes", help=r"text with escapes such as \r and \x1b"),
    option("--bytes-base64", metavar="BASE64"),
    switch("--raw", help="take --bytes as it is, with no escapes"),
    switch("--enter", help="press Enter afterwards"),
)
def send(run: Invocation) -> None:
    """Type into a tab."""
    args = run.args
    if [args.text, args.bytes, args.bytes_base64].count(None) != 2:
        raise usage_error("give one of TEXT, --bytes and --bytes-base64")
    try:
        if args.bytes_base64 is not None:
            data = base64.b64decode(args.bytes_base64, validate=True)
        elif args.bytes is not None:
            data = os.fsencode(args.bytes)
            data = data if args.raw else codecs.decode(data, "unicode_escape").encode("latin-1")
        else:
            data = sys.stdin.buffer.read() if args.text == "-" else os.fsencode(args.text)
    except ValueError as error:
        raise usage_error(f"cannot decode the bytes: {error}") from None
    run.show(run.call("tab.write", tab_id=chosen_tab(run), data=data + b"\r" * args.enter))


@verb(
    "tab resize",
    TAB,
    option("--cols", type=int, required=True),
    option("--rows", type=int, required=True),
)
def resize(run: Invocation) -> None:
    """Set a tab's size."""
    run.show(run.call("tab.resize", tab_id=chosen_tab(run), cols=run.args.cols, rows=run.args.rows))


@verb("tab reorder", PROJECT, option("--order", required=True, help="tabs, separated by commas"))
def reorder(run: Invocation) -> None:
    """Put these tabs first in their project."""
    tab_ids = [resolve(run, name.strip()) for name in run.args.order.split(",")]
    project_id = chosen_project(run, run.args.project_id)
    if project_id == "0":
        tabs = (tab for project in run.call("tab.list")["projects"] for tab in project["tabs"])
        project_id = next((tab["project_id"] for tab in tabs if tab["id"] == tab_ids[0]), "0")
    run.show(run.call("tab.reorder", project_id=project_id, tab_ids=tab_ids))


@verb("tab move", TAB, option("--project", "--project-id", required=True, help="an id or name"))
def move(run: Invocation) -> None:
    """Move a tab to another project of its host, creating a name if need be."""
    tab_id, given = chosen_tab(run), Ref.parse(run.args.project)
    if given.is_id and not given.is_local and Ref.parse(tab_id).is_local:
        raise usage_error(f"tab {tab_id} cannot move to another host")
    where = {"project_id" if given.is_id else "project": run.args.project}
    run.show(run.call("tab.move", tab_id=tab_id, **where))


@verb("tab dump", TAB, option("--scrollback", type=int, metavar="ROWS", help="earlier rows too"))
def dump(run: Invocation) -> None:
    """Print a tab's screen."""
    tab_id = chosen_tab(run, or_active=True)
    screen = run.call("tab.dump", tab_id=tab_id, scrollback=run.args.scrollback)
    run.show(screen, "\n".join(screen.get("scrollback_text", []) + screen["rows_text"]).rstrip())


@verb("tab focus", TAB)
def focus(run: Invocation) -> None:
    """Select a tab and clear its notification."""
    run.show(run.call("tab.focus", tab_id=chosen_tab(run)))


@verb(
    "tab set-state",
    TAB,
    option("--state", required=True, choices=("none", "running", "needs_input", "idle")),
)
def set_state(run: Invocation) -> None:
    """Set a tab's state by hand. `none` clears a stuck one."""
    run.show(run.call("tab.set_state", tab_id=chosen_tab(run), state=run.args.state))


@verb("tab clear-notification", TAB, option("--generation", type=int))
def clear_notification(run: Invocation) -> None:
    """Mark a tab's notification as seen."""
    tab_id = chosen_tab(run)
    run.show(run.call("tab.clear_notification", tab_id=tab_id, generation=run.args.generation))


@verb(
    "tab report",
    TAB,
    option("--source", required=True, help="your program's name"),
    option("--session-id", required=True),
    switch("--claim", help="take the tab"),
    switch("--preserve", help="update it, as its owner"),
    switch("--release", help="give it up"),
    option("--lifecycle", choices=LIFECYCLES),
    option("--if", dest="guard", action="append", choices=LIFECYCLES, help="only from this one"),
    option("--attention", choices=("set", "clear", "preserve")),
    option("--severity", choices=("info", "warn", "error")),
    option("--title"),
    option("--body"),
    option("--detail"),
    option("--metadata", action="append", default=[], metavar="KEY=VALUE"),
)
def report(run: Invocation) -> None:
    """Report an agent's status. It exits 0 even if the tab does not accept the report."""
    args = run.args
    actions = [action for action in ("claim", "preserve", "release") if getattr(args, action)]
    if len(actions) != 1:
        raise usage_error("give one of --claim, --preserve and --release")
    # Loading the manifests would double this command's time.
    manifests = os.listdir(os.path.join(os.path.dirname(__file__), "../brands/manifests"))
    if args.source in RESERVED_SOURCES or f"{args.source}.toml" in manifests:
        raise usage_error(f"the source {args.source!r} is reserved: use your own program's name")
    metadata: dict[str, str] = {}
    for pair in args.metadata:
        key, equals, value = pair.partition("=")
        if not key or not equals or key in metadata:
            raise usage_error(f"--metadata takes KEY=VALUE, each key once, not {pair!r}")
        metadata[key] = value
    result = run.call(
        "tab.agent_report",
        tab_id=chosen_tab(run),
        ownership_action=actions[0],
        lifecycle_if=args.guard,
        metadata=metadata or None,
        **{name: getattr(args, name) for name in REPORTED},
    )
    run.show(result)
    if not result["accepted"] and not run.json:
        run.warn(f"not accepted: {result['tab']['dropped_reports']['last']['reason']}")


@verb("notify", TAB, option("--title", required=True), option("--body", default=""))
def notify(run: Invocation) -> None:
    """Raise a notification on a tab."""
    args = run.args
    run.show(
        run.call("notification.create", tab_id=chosen_tab(run), title=args.title, body=args.body)
    )


@verb("set-title", TAB, option("--title", required=True, help="empty to let programs set it again"))
def set_title(run: Invocation) -> None:
    """Name a tab."""
    run.show(run.call("tab.set_title", tab_id=chosen_tab(run), title=run.args.title))
