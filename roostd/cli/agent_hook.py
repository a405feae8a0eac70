"""`roostctl agent-hook AGENT`: the same as `$ROOST_AGENT_HOOK agent-hook AGENT`."""

import os
import sys
from contextlib import suppress

from roost_protocol.reporter import current_tab
from roostd.cli.verbs import Invocation, option, verb


@verb("agent-hook", option("agent"))
def agent_hook(run: Invocation) -> int:
    """Pass the hook payload on standard input to the tab's daemon. It always exits 0."""
    return forward([run.args.agent])


def forward(arguments: list[str]) -> int:
    with suppress(OSError, ValueError):
        if (tab := current_tab()) and arguments:
            script = os.path.join(os.path.dirname(tab[0]), "agent-hook")
            os.execv(script, [script, "agent-hook", *arguments])
    with suppress(OSError):
        while os.read(0, 65536):
            pass
    sys.stdout.write("{}\n")
    return 0
