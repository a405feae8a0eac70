import re

import pytest

from roostd import settings
from roostd.system import config
from roostd.ui.dialogs import Choice, Confirm, Consent, Page, Picker, Prompt
from roostd.ui.themes import depth, palettes
from tests.ui.conftest import Ui
from tests.ui.test_faithful_terminal import raw_tab

WORDS = [f"w{n:02}" for n in range(40)]
LONG = " ".join(WORDS)


@pytest.mark.parametrize("height", [5, 9, 23])
@pytest.mark.parametrize(
    "make",
    [
        lambda: Confirm("Close", LONG, print),
        lambda: Confirm(LONG, "Sure?", print),
        lambda: Page("Keys", [[("bold", "a  "), ("", LONG)]]),
        lambda: Prompt(LONG, "", print),
        lambda: Picker("Go to", [Choice("one", print, "note", detail=LONG), Choice("two", print)]),
        lambda: Consent({"one": LONG, "two": "~/file"}, "~/config.conf", {"one"}, print),
    ],
)
def test_all_of_a_dialog_can_be_read_at_45_columns(make, height):
    dialog, seen = make(), ""
    for key in ["page up"] * 9 + ["page down"] * 20:
        canvas = dialog.render(45, height)
        assert canvas.rows() <= height
        seen += b"\n".join(canvas.text).decode()
        if dialog.box.hidden:
            dialog.take(key)
    assert [it for it in [*WORDS, *dialog.footer.split(" · ")] if it not in seen] == []


def test_only_true_colours_are_reduced():
    painted = "\x1b[0;38;5;38;2m\x1b[0;1;38;2;255;0;0;48;2;18;18;18m\x1b[58;2;0;0;250m38;2;1;2;3m"
    assert depth.to_256(painted) == (
        "\x1b[0;38;5;38;2m\x1b[0;1;38;5;196;48;5;233m\x1b[58;5;21m38;2;1;2;3m"
    )


@pytest.mark.parametrize("name", palettes.THEMES)
def test_each_theme_can_be_chosen_and_changed(name):
    text = f"ui-theme = {name}\nui-color = accent #F80 blue # mine"
    palette, problems = palettes.read(settings.Settings(config.parse(text)))
    assert (set(palette), problems) == (set(palettes.ROLES), [])
    assert palette["accent"] == ("#ff8800", 4)
    assert palette["dim"] == palettes.THEMES[name]["dim"]


@pytest.mark.slow
def test_a_narrow_terminal_with_256_colours_that_turns_light(daemon):
    daemon.configure(
        f"agent-hooks = off\nui-color = bar #ff0000 #0000ff\nbind = e run echo {LONG}; false\n"
    )
    ui = Ui(daemon, cols=45, rows=14, COLORTERM="")
    ui.wait_focus("1")
    raw_tab(daemon, ui, "\x1b[38;2;0;255;0mgreen")
    ui.wait(lambda: b"38;5;46mgreen" in ui.output and b"48;5;196m" in ui.output)
    ui.type("\x1b]10;rgb:00/00/00\x07\x1b]11;rgb:ff/ff/ff\x07")
    ui.wait(lambda: b"48;5;21m" in ui.output)
    ui.command("[")
    ui.wait_text("scrollback")
    ui.command("e")
    ui.wait_text(*WORDS)
    assert not re.search(rb"[345]8;2;", ui.output)
