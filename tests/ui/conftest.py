import pytest

from tests.harness.terminal import Terminal

PREFIX = "\x02"


class Ui(Terminal):
    def __init__(self, machine, cols=140, rows=40, argv=("roost",), **env):
        super().__init__(machine, *argv, cols=cols, rows=rows, **{"COLORTERM": "truecolor"} | env)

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
        self.wait(lambda: self.text().split("\n")[0].endswith(f" {ref}"))


@pytest.fixture
def ui(daemon):
    ui = Ui(daemon)
    ui.wait_focus("1")
    return ui
