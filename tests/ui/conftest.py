import os
import signal

import pytest

from roostd.ui.pane import SYNCHRONIZED_OUTPUT
from tests.harness.machine import PATIENCE_SECONDS
from tests.harness.steady import stopped
from tests.harness.terminal import Terminal

PREFIX = "\x02"


class Ui(Terminal):
    def __init__(self, machine, cols=140, rows=40, argv=("roost",), **env):
        super().__init__(machine, *argv, cols=cols, rows=rows, **{"COLORTERM": "truecolor"} | env)

    def pump(self, seconds=0):
        """As a real terminal does, it shows only whole frames."""
        came = super().pump(seconds)
        while self.screen.mode(SYNCHRONIZED_OUTPUT) and super().pump(PATIENCE_SECONDS):
            pass
        return came

    def command(self, keys):
        self.type(PREFIX + keys)

    def where(self, text):
        """The column and row of the text, from 1, as a mouse report counts."""
        self.wait_text(text)
        y, line = next((y, line) for y, line in enumerate(self.text().split("\n")) if text in line)
        return line.index(text) + 1, y + 1

    def click(self, text):
        x, y = self.where(text)
        self.type(f"\x1b[<0;{x};{y}M\x1b[<0;{x};{y}m")

    def wait_focus(self, ref):
        """Until the UI has listed a tab, its heading also begins with its ref."""

        def is_shown():
            words = self.text().split("\n")[0].rpartition("│")[2].split()
            return words[-1:] == [ref] and words[0] != ref

        self.wait(is_shown)

    def see_a_crash(self, machine):
        """The keeper is held back, or the message could come and go between two looks."""
        pid = machine.pid()
        with stopped(machine.keeper().pid):
            os.kill(pid, signal.SIGKILL)
            self.wait_text("The daemon is restarting")
        self.wait_gone("The daemon is restarting")


@pytest.fixture
def ui(daemon):
    ui = Ui(daemon)
    ui.wait_focus("1")
    return ui
