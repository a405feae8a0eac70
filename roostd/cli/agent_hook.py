"""`roostctl agent-hook AGENT`: the same as `$ROOST_AGENT_HOOK agent-hook AGENT`.

An older Roost installed `roostctl AGENT-hook EVENT`, which is another spelling of it.
"""

import os
from contextlib import suppress

from roost_protocol.reporter import current_tab
from roostd.cli.verbs import Invocation, option, verb
from roostd.system.user import OPTED_IN


@verb("agent-hook", option("agent"))
def agent_hook(run: Invocation) -> int:
    """Pass the hook payload on standard input to the tab's daemon. It always exits 0."""
    return forward("agent-hook", [run.args.agent])


def forward(word: str, arguments: list[str]) -> int:
    if word != "agent-hook":
        events = [it for it in arguments[:1] if it.replace("-", "").isalnum()]
        arguments = [word.removesuffix("-hook"), *events]
    with suppress(OSError, ValueError):
        script = os.environ.get("ROOST_AGENT_HOOK") if OPTED_IN in os.environ else None
        if tab := current_tab():
            script = os.path.join(os.path.dirname(tab[0]), "agent-hook")
        if script and os.path.basename(script) == "agent-hook" and arguments:
            os.execv(script, [script, "agent-hook", *arguments])
    with suppress(OSError):
        while os.read(0, 65536):
            pass
    with suppress(OSError):  # Unbuffered, since a flush that fails at exit changes the status.
        os.write(1, b"{}\n")
    return 0
