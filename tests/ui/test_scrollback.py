import pytest

from roostd.terminal.screen import Screen
from roostd.ui.layout import Rect
from roostd.ui.scrollback import Scrollback


def screen_with(history):
    screen = Screen(20, 5)
    screen.feed(b"line\r\n" * (history + 4))
    return screen


@pytest.mark.parametrize("known", [0, 10, 100])
def test_a_scroll_counts_once_however_much_history_had_come(known):
    back = Scrollback("1", screen_with(known), Rect(0, 0, 20, 5), 0)
    for _ in range(10):
        back.scroll(-3)
    back.take_history(screen_with(100))
    assert back.top == -30
