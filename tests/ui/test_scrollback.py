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


@pytest.mark.parametrize(("keys", "top"), [("g", -100), ("gG", 0)])
def test_going_to_the_top_counts_the_history_that_is_still_to_come(keys, top):
    back = Scrollback("1", screen_with(10), Rect(0, 0, 20, 5), 0)
    for key in keys:
        back.press(key)
    back.take_history(screen_with(100))
    assert back.top == top
