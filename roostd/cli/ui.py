"""Bare `roost`: the full-screen client."""

import os
import sys

from roostd.cli.verbs import Invocation, usage_error, verb


@verb("ui")
def ui(run: Invocation) -> None:
    """Open the full-screen client. Bare `roost` does the same."""
    if not (os.isatty(0) and os.isatty(1)):
        raise usage_error("the UI needs a terminal; in a script, try `roost ls` or `roost --help`")
    if os.environ.get("ROOST_TAB_ID") and os.environ.get("ROOST_SOCKET") == run.socket:
        raise usage_error("you are already inside a roost tab; `roost --help` lists the commands")
    selected = run.call("identify")["active_tab_id"]
    run.close()
    # urwid would load these for event loops that we never use, at a cost of a fifth of a second.
    for unused in ("trio", "tornado", "twisted", "zmq", "gi"):
        sys.modules.setdefault(unused, None)  # type: ignore[arg-type]
    from roostd.ui.app import App  # Not for --help: it takes half a second.

    App(run.socket, "" if selected == "0" else selected).run()
    print("Detached. Your tabs keep running; `roost` brings them back.")
