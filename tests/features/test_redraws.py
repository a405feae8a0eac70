"""A look at the screen can fall anywhere in an agent's redraw of its dialog."""

import pytest

from roostd.features.dialogs.rules import is_half_drawn
from tests.brands.test_menus import menu_of

TIPS = "Tips:\n1. Be specific\n2. Ask for help\n\n"
DIALOG = "╭────────────╮\n│ Run make?\n│\n│ ● 1. Allow once\n│   2. Allow always\n│   3. No, stop"
WHOLE = menu_of(TIPS + DIALOG)


def test_no_part_of_a_frame_is_taken_for_another_dialog():
    parts = [menu_of(TIPS + DIALOG[:end]) for end in range(len(DIALOG))]
    others = [it for it in parts if it and it.digest != WHOLE.digest]
    assert {it.choices[0].label for it in others} == {"Be specific", "Allow once"}
    assert [it for it in others if not is_half_drawn(WHOLE, it)] == []


@pytest.mark.parametrize(
    "screen",
    [
        TIPS + DIALOG.replace("make", "rm"),
        TIPS + DIALOG.replace("No, stop", "Delete"),
        TIPS + DIALOG.replace("make", "rm").replace("●", " "),
        "Run rm?\n❯ 1. Yes\n  2. No",
        "Run rm? [y/N] ",
    ],
)
def test_another_dialog_is_not_waited_out(screen):
    assert not is_half_drawn(WHOLE, menu_of(screen))
