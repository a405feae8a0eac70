"""`roost spawn`."""

import os
from argparse import REMAINDER

from roost_protocol import RoostError
from roost_protocol.client import Json
from roost_protocol.ref import LOCAL, Ref
from roostd.cli.driving import deliver, exit_statuses, text_of
from roostd.cli.tabs import command_of
from roostd.cli.verbs import Failure, Invocation, option, seconds, usage_error, verb
from roostd.system.checkouts import checkout_of
from roostd.system.user import own_environ


@verb(
    "spawn",
    option("--project", default="", help="a name or id (default: the repository's, or this tab's)"),
    option("--cwd", default="", help="default: this directory, or on a host its home"),
    option("--name", default="", help="a title, by which every verb can name the tab"),
    option("--worktree", default="", metavar="BRANCH", help="run in this branch's git worktree"),
    option("--base", default="", metavar="REF", help="where a new --worktree branch starts (HEAD)"),
    option("--prompt", metavar="TEXT", help="send this once the agent is ready; - for stdin"),
    option("--timeout", type=seconds, default=300, help="in all, with the prompt (300)"),
    option("command", nargs=REMAINDER, help="after --: what to run"),
)
def spawn(run: Invocation) -> None:
    """Start an agent in a new tab, and print the tab's ref."""
    args, prompt = run.args, run.args.prompt and text_of(run.args.prompt)
    if not command_of(run):
        raise usage_error("say what to run, as in `roost spawn -- PROGRAM`")
    if not args.name.isprintable() or args.name.removeprefix("@").isdecimal():
        raise Failure("usage", "a name is one line of text, and not a number", 2)
    if args.base and not args.worktree:
        raise usage_error("--base goes with --worktree BRANCH")
    project, deadline = args.project, run.limit(args.timeout)
    if not project and not run.host and (here := os.environ.get("ROOST_TAB_ID")):
        project = _project_of_tab(run, here, os.path.expanduser(run.path(args.cwd or ".")))
    tab = _start(
        run,
        argv=command_of(run),
        cwd=run.path(args.cwd or "."),
        project=project,
        name=args.name,
        worktree=args.worktree,
        **({"base": args.base} if args.base else {}),  # An older daemon refuses the field.
    )
    result: Json = {"ref": str(Ref(run.host or LOCAL, tab["id"])), "tab": tab}
    if not run.json:
        print(result["ref"], flush=True)
    try:
        with exit_statuses():
            if prompt:
                result["turn"] = deliver(run, tab["id"], prompt, deadline, when_idle=True)
    finally:
        run.show(result)


def _project_of_tab(run: Invocation, tab_id: str, cwd: str) -> str:
    """Or "" if `cwd` is in another repository than the project, whose own the daemon then finds."""
    repository = checkout_of(cwd).repository
    for project in run.call("tab.list")["projects"]:
        if any(tab["id"] == tab_id for tab in project["tabs"]):
            is_its = not repository or checkout_of(project["cwd"]).repository == repository
            return str(project["id"]) if is_its else ""
    return ""


def _start(run: Invocation, **params: object) -> Json:
    """Our environment never leaves this machine."""
    wanted: Json = {"login": True} if run.host else {"environ": own_environ()}
    try:
        spawned = run.wait("agent.spawn", **params, **wanted)
    except RoostError as error:
        if error.code != "unknown-field" or "base" in params:
            raise
        whose, cure = "your", "roostctl session restart"
        if run.host:
            whose, cure = "the login", f"roost host update {run.host}"
        run.warn(
            f"this daemon is too old to pass on {whose} environment. The command gets only its "
            f"PATH, and so may use another account: run `{cure}`"
        )
        path = None if run.host else os.environ.get("PATH")
        spawned = run.wait("agent.spawn", **params, path=path)
    for warning in spawned.get("warnings", ()):
        run.warn(warning)
    tab: Json = spawned["tab"]
    return tab
