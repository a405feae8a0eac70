"""`roost worktree ls`, `merge` and `rm`."""

import sys
from typing import Any

from roost_protocol import RoostError
from roost_protocol.client import Json
from roost_protocol.ref import LOCAL, Ref
from roostd.cli.driving import deliver
from roostd.cli.verbs import Invocation, option, switch, table, verb

BRANCH = option("branch", metavar="BRANCH")
CWD = option("--cwd", default="", help="a folder of the repository (default: this one, or a tab's)")


@verb("worktree ls", CWD, switch("--all", help="of every repository that a tab is in"))
def ls(run: Invocation) -> None:
    """List the worktrees, their work, and what each would conflict with."""
    found = run.wait("worktree.list") if run.args.all else _ask(run, "worktree.list")
    header = ("BRANCH", "BASE", "AHEAD", "BEHIND", "UNSAVED", "AGENT", "TAB", "CONFLICTS", "PATH")
    rows = [_row(run, it) for it in found["worktrees"]]
    where, fix = (run.host, "--cwd") if run.host else ("this machine", "--cwd or --host")
    none = f"No tab on {where} is in a git repository; give {fix}."
    run.show(found, table(header, rows) if rows else none)
    for warning in found.get("warnings", ()):
        run.warn(warning)


@verb(
    "worktree merge",
    BRANCH,
    CWD,
    switch("--squash", help="make one commit of it"),
    option("-m", "--message", default="", help="the commit's message"),
    option("--into", default="", metavar="BRANCH", help="default: its base"),
    switch("--hand-over", help="on a conflict, ask the worktree's agent to settle it"),
)
def merge(run: Invocation) -> None:
    """Merge a branch into its base. A refusal changes nothing."""
    args = run.args
    which = {"branch": args.branch, "into": args.into}
    try:
        merged = _ask(run, "worktree.merge", **which, squash=args.squash, message=args.message)
    except RoostError as error:
        if error.code != "conflict":
            raise
        raise RoostError("conflict", f"{error.message}. {_offer(run, error, which)}") from None
    base, count = merged["base"], merged["commits"]
    did = f"{'Squashed' if args.squash else 'Merged'} {count} commit{'s' * (count != 1)}"
    said = f"{did} of {args.branch} into {base}, now at {merged['commit'][:12]}."
    run.show(merged, said if count else f"{base} already has all of {args.branch}.")


@verb("worktree rm", BRANCH, CWD, switch("--force", help="drop unsaved and unmerged work too"))
def rm(run: Invocation) -> None:
    """Remove a worktree and its merged branch, unless work would be lost."""
    removed = _ask(run, "worktree.remove", branch=run.args.branch, force=run.args.force)
    dropped = (f"Dropped {it}" for it in removed["dropped"])
    what = removed["path"] or "the branch, whose worktree had gone"
    run.show(removed, "\n".join([f"Removed {what}", *dropped]))


def _ask(run: Invocation, op: str, **params: Any) -> Json:
    """Outside a repository, and on a host, the daemon looks where its tabs are."""
    if run.args.cwd or not run.host:
        try:
            return run.wait(op, cwd=run.path(run.args.cwd or "."), **params)
        except RoostError as error:
            if run.args.cwd or error.code != "no-repository":
                raise
    return run.wait(op, **params)


def _offer(run: Invocation, conflict: RoostError, which: Json) -> str:
    """Say what became of the conflict."""
    handover = _ask(run, "worktree.handover", **which)
    if not (tab_id := handover.get("tab_id")):
        return "No agent runs there: merge the base into the branch, and settle it by hand"
    ref = _ref(run, tab_id)
    if not (run.args.hand_over or _agrees(run, conflict, ref)):
        return f"--hand-over asks the agent in tab {ref} to settle it"
    try:
        turn = deliver(run, tab_id, handover["prompt"], None)
    except RoostError as error:
        return f"It could not be handed over: {error.message}"
    return f"Handed to tab {ref} as turn {turn}: merge again after `roost wait-done {ref}`"


def _agrees(run: Invocation, conflict: RoostError, ref: str) -> bool:
    if run.json or not (sys.stdin.isatty() and sys.stderr.isatty()):
        return False
    run.warn(conflict.message)
    print(f"Ask the agent in tab {ref} to settle it? [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def _ref(run: Invocation, tab_id: str) -> str:
    return str(Ref(run.host or LOCAL, tab_id))


def _row(run: Invocation, tree: Json) -> tuple[object, ...]:
    return (
        tree["branch"] or "(detached)",
        tree["base"] or "-",
        *(tree[count] for count in ("ahead", "behind", "unsaved")),
        ", ".join(tree["agents"]) or "-",
        ", ".join(_ref(run, it) for it in tree["tabs"]) or "-",
        ", ".join(tree["conflicts"]) or "-",
        tree["path"],
    )
