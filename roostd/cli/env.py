"""`roost env`, for an rc file. It talks to no daemon, so it cannot hold up a new shell."""

import os
import shlex
from pathlib import Path

from roost_protocol import paths
from roostd.cli.verbs import Invocation, option, verb
from roostd.system.user import OPTED_IN

SHELLS = ("sh", "bash", "zsh", "fish")


@verb("env", option("--shell", choices=SHELLS, default="sh", help="whose syntax to use (sh)"))
def env(run: Invocation) -> None:
    """Print the variables with which an agent in any terminal is listed, alerts and is named.

    Put `eval "$(roost env)"` in an rc file, or for fish `roost env --shell fish | source`.
    """
    run.refuse_host("the variables name this machine's files")
    variables = {OPTED_IN: "1"}
    if not (os.environ.get("ROOST_TAB_ID") and os.environ.get("ROOST_AGENT_HOOK")):
        variables |= _wiring()
    lines = [_assignment(run.args.shell, name, value) for name, value in variables.items()]
    run.show({"variables": variables}, "\n".join(lines))


def _wiring() -> dict[str, str]:
    """What a tab would have been given, less its identity."""
    from roostd.wiring.tab_wiring import FOLDER, TabWiring  # Not in a tab, which has it all.

    wired = TabWiring(Path(paths.state_dir()) / FOLDER).environment(os.environ)
    changed = {name: value for name, value in wired.items() if os.environ.get(name) != value}
    return {"ROOST_AGENT_HOOK": os.path.join(paths.run_dir(), "agent-hook")} | changed


def _assignment(shell: str, name: str, value: str) -> str:
    if shell == "fish":
        quoted = value.replace("\\", "\\\\").replace("'", "\\'")
        return f"set --global --export {name} '{quoted}';"
    return f"export {name}={shlex.quote(value)};"
