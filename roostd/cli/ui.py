"""Bare `roost`: the full-screen client."""

import gc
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
    # urwid would load these for event loops that we never use, and asyncio would load ssl.
    for unused in ("trio", "tornado", "twisted", "zmq", "gi", "ssl"):
        sys.modules.setdefault(unused, None)  # type: ignore[arg-type]
    gc.disable()  # Imports make much that lasts, and no garbage to speak of.
    from roostd.ui.app import App  # Not for --help.

    gc.freeze()
    gc.enable()
    App(run.socket, "" if selected == "0" else selected).run()
    print("Detached. Your tabs keep running; `roost` brings them back.")
