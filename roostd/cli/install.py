"""`roost install` and `roost hooks`: wire every installed agent, or print what to paste."""

import sys
from collections.abc import Sequence

from roostd.brands import BRANDS
from roostd.cli.agents import known, report
from roostd.cli.verbs import Invocation, option, switch, usage_error, verb
from roostd.wiring import edits, engine, key, preview

OPTIONS = (
    switch("--yes", "-y", help="do not ask"),
    switch("--dry-run", help="show the plan, and write nothing"),
    option("--only", metavar="NAME[,NAME]", help="just these agents"),
    switch("--print-only", help="print what to paste, and write nothing"),
)
AGENT = option(
    "agent", nargs="?", default=BRANDS.default, metavar="AGENT", help=f"default {BRANDS.default}"
)


@verb("install", *OPTIONS)
@verb("update", *OPTIONS)
def install(run: Invocation) -> int:
    """Wire the hooks of the installed agents, after showing the changes."""
    home, only = engine.user_home(), run.args.only
    asked = key.wirable() if only is None else known(key.split(only))
    names = [name for name in asked if edits.is_installed(BRANDS[name], home)]
    if only is None and not names:
        run.warn(f"not installed (no config directory): {', '.join(asked)}")
    elif only is not None:
        for name in asked:
            if name not in names:
                run.warn(f"{name} is not installed: no {edits.config_dir(BRANDS[name], home)}")
    if not names:
        run.warn("nothing to wire; start an agent once, then run this again")
        run.show(preview.Plan())
        return int(only is not None)
    if run.args.print_only:
        _print_snippets(run, names, headed=True)
        return 0

    plan = preview.plan_install(names, home)
    goes_ahead = run.args.yes and not run.args.dry_run
    if not (goes_ahead and run.json):  # Under --json, one document: the plan or the outcome.
        run.show(plan, "\n".join(plan.changes))
    if not (goes_ahead and (plan.changes or run.json)):
        for problem in plan.problems:
            run.warn(problem)
        if not plan.changes:
            if not plan.problems:
                run.warn(f"nothing to change for {', '.join(names)}")
            return int(bool(plan.problems))
        if run.args.dry_run:
            return int(bool(plan.problems))
        if not agrees(run):
            return 1
    return report(run, engine.install(names))


@verb("hooks", AGENT)
def hooks(run: Invocation) -> None:
    """Print an agent's hooks, to paste by hand. Where they go is printed on stderr."""
    names = known(key.split(run.args.agent))
    if len(names) > 1:
        raise usage_error("name one agent, or use `roost install --print-only`")
    _print_snippets(run, names, headed=False)


def agrees(run: Invocation) -> bool:
    if run.json or not sys.stdin.isatty():
        run.warn("nothing was written: run this in a terminal to be asked, or add --yes")
        return False
    print("Make these changes? [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() in ("y", "yes"):
        return True
    run.warn("nothing was written")
    return False


def _print_snippets(run: Invocation, names: Sequence[str], *, headed: bool) -> None:
    found = [it for name in names for it in preview.snippets(BRANDS[name], engine.user_home())]
    if run.json:
        run.show(found)
        return
    for snippet in found:
        if headed:
            print(f"# {snippet.agent}: {snippet.how} {snippet.path}\n{snippet.text}")
        elif snippet is not found[0]:
            # Two files' worth on stdout could not be pasted into either.
            run.warn(f"then {snippet.how} {snippet.path}\n{snippet.text}")
        else:
            run.warn(f"{snippet.how} {snippet.path}")
            print(snippet.text, end="", flush=True)
