"""The user's own commands, run by a key.

The command is the user's text alone. What is known of the tab, which its program or its host may
have chosen, goes only in variables.
"""

import os
import subprocess
from contextlib import suppress
from threading import Thread

from roost_protocol.client import Json
from roost_protocol.ref import LOCAL
from roostd.ui import model
from roostd.ui.stage import Stage
from roostd.ui.toasts import Toasts

MAX_RUNNING = 16
MAX_KEPT_OUTPUT_BYTES = 4096


def variables(tab: Json | None) -> dict[str, str]:
    facts = {
        "TAB": tab and tab["ref"],
        "HOST": tab and tab["host"],
        "CWD": tab and tab["cwd"],
        "TITLE": tab and model.name_of(tab),
        "PROJECT": tab and tab["project"],
    }
    return {f"ROOST_FOCUSED_{name}": str(it or "").replace("\0", "") for name, it in facts.items()}


def tab_argv(command: str, tab: Json | None) -> list[str]:
    """Through `env`, since `tab.open` takes no variables."""
    return ["env", *map("=".join, variables(tab).items()), "/bin/sh", "-c", command]


class OwnCommands:
    def __init__(self, stage: Stage, toasts: Toasts) -> None:
        self._stage, self._say, self._running = stage, toasts.say, 0

    def run(self, command: str) -> None:
        """On this machine, with no terminal. Its last line is shown when it ends."""
        if self._running >= MAX_RUNNING:
            self._say(f"Not run: {MAX_RUNNING} of your commands are still running.", "failed")
            return
        tab = self._stage.tab
        is_here = tab and tab["host"] == LOCAL and os.path.isdir(tab["cwd"])
        if tab and tab["host"] == LOCAL and not is_here:
            self._say(f"Not run: the tab's directory, {tab['cwd']}, is gone.", "failed")
            return
        env = os.environ | variables(tab) | {"ROOST_SOCKET": self._stage.link.path}
        env.pop("ROOST_TAB_ID", None)  # It is in no tab, and an agent that it starts owns none.
        try:
            child = subprocess.Popen(
                ["/bin/sh", "-c", command],
                cwd=tab["cwd"] if tab and is_here else os.path.expanduser("~"),
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            self._say(f"Not run: {error}", "failed")
            return
        self._running += 1
        Thread(target=self._wait, args=(child,), daemon=True).start()

    def _wait(self, child: subprocess.Popen[bytes]) -> None:
        assert child.stdout is not None
        tail = b""
        with child:
            while piece := os.read(child.stdout.fileno(), 65536):
                tail = (tail + piece)[-MAX_KEPT_OUTPUT_BYTES:]
        with suppress(RuntimeError):  # The UI has left.
            self._stage.link.loop.call_soon_threadsafe(self._ended, child.returncode, tail)

    def _ended(self, code: int, output: bytes) -> None:
        self._running -= 1
        last = output.decode(errors="replace").strip().rpartition("\n")[2]
        if code:
            self._say(f"Your command failed with status {code}. {last}", "failed")
        elif last:
            self._say(last, seconds=4)
