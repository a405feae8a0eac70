"""The pure rules for keys, menus, input boxes and prompts."""

import pytest

from roostd.brands import BRANDS
from roostd.brands.input_box import View
from roostd.features.driving import keys, menus, rules

RULE = "─" * 20
MENU = ["Proceed?", "❯ 1. Yes", "  2. No"]


@pytest.mark.parametrize(
    ("typed", "leaves_text"),
    [
        ("\x1b[5~\x1bOP\x1b[15~\x1b[C\x1b[I\x1b[<0;1;1M\x1b", False),
        ("\x1b]11;rgb:0/0/0\x07\x1b[57441;2u\x1b[97;1:3u", False),
        ("é字\x7f\x7f", False),
        ("abc\x1b[117;5u", False),
        ("/help\r", False),
        ("ab\x7f", True),
        ("\x1b[97u", True),
        ("ab\x1b[D\x15", True),
        ("ab\x01\x7f\x7f", True),
        ("ab\r", True),
        ("\x1b[200~/a\rb\x1b[201~", True),
    ],
)
def test_what_keys_leave(typed, leaves_text):
    assert keys.after(keys.Draft("1"), typed.encode()).has_text == leaves_text


@pytest.mark.parametrize(
    ("text", "rows", "is_dialog"),
    [
        ("hello", ["> hello", *MENU], True),
        ("hello", ["> hello", "Allow it?", "❯ Yes", "  No"], True),
        ("hello", ["> hello", "Overwrite [y/N] "], True),
        ("pick 1. Yes", ["> pick 1. Yes", *MENU[1:]], True),
        ("1. Yes\n2. No", ["> 1. Yes", "  2. No", *MENU[1:]], True),
        ("\n".join(MENU), [*MENU, *MENU], True),
        ("say (y/n)", ["> say (y/n)", "Delete all (y/n)"], True),
        ("1. Yes\n2. No", ["│ > 1. Yes │", "│   2. No  │"], False),
        ("say (y/n)", [r"> b'\x1b[200~say (y/n)\x1b[201~'"], False),
        ("\n".join(MENU), MENU, False),
        ("choose\n1. Yes\n2. No", ["❯ 1. Yes", "  2. No"], True),
        ("choose\n1. Yes\n2. No", ["> choose", "> 1. Yes", "> 2. No"], False),
    ],
)
def test_a_dialog_is_told_from_an_echo(text, rows, is_dialog):
    assert menus.new_dialog(rows, [">"], menus.Quotes(text)) == is_dialog


@pytest.mark.parametrize(
    ("view", "is_open"),
    [
        (View([*MENU, "Esc to cancel", ""], 4, 0), True),
        (View([*MENU, "", "a status line"], 1, 0), True),
        (View([*MENU, "a status line", ""], 4, 0, cursor_shows=False), True),
        (View([*MENU, "re: done", ""], 4, 0), False),
        (View(["Sure (y/n)", ">"], 1, 2), False),
    ],
)
def test_an_open_dialog_is_told_from_an_old_one(view, is_open):
    assert menus.open_dialog(view, menus.Quotes()) == is_open


@pytest.mark.parametrize(
    ("brand", "view", "text"),
    [
        ("claude", View([RULE, "❯ one", "  two", RULE], 2, 5), "one\ntwo"),
        ("claude", View([RULE, "❯ one", RULE], 1, 2), "one"),
        ("claude", View([RULE, "❯ run the tests", RULE], 1, 2, faint_after_cursor=True), ""),
        ("claude", View([RULE, "!", RULE], 1, 2), "!"),
        ("claude", View([RULE, "❯", RULE, *MENU], 4, 0), None),
        ("codex", View(["› Ask Codex to do anything", "", "  model"], 0, 2), ""),
        ("codex", View(["› 1. Yes", "  2. No"], 1, 7, cursor_shows=False), None),
    ],
)
def test_reading_an_input_box(brand, view, text):
    box = BRANDS[brand].input_box.find(view)
    assert (box and box.text) == text


def test_a_prompt_is_known_however_it_is_rewritten():
    long = "a line of the prompt\n" * 100
    assert rules.digest("a\tb\r\nc ") == rules.digest("a  b\nc")
    assert rules.digest('<pasted_content id="1">\na\n</pasted_content id="1">') == rules.digest("a")
    for prompt in (
        long[:200],
        f"<pasted>{long}</pasted>",
        "[Pasted text #1]",
        "<pasted_content file=x />",
    ):
        assert rules.may_be_rewriting(prompt, long)
    assert not rules.may_be_rewriting("<task-notification>done</task-notification>", "done")
    assert not rules.may_be_rewriting("check the build", long)


@pytest.mark.parametrize(
    ("above", "is_menu"),
    [
        (MENU, True),
        (["❯ 1. Red", "     Warm", "  2. Blue", "", "Esc to cancel"], True),
        (["│ ● 1. Yes │", "│   2. No  │", "╰──────────╯"], True),
        (["● 1. Build", "  2. Test"], False),
        (["Steps:", "  1. Yes", "  2. No"], False),
        ([*MENU, "● Done"], False),
    ],
)
def test_a_menu_above_the_box(above, is_menu):
    view = View([*above, RULE, "❯", RULE], len(above) + 1, 2)
    box = BRANDS["claude"].input_box.find(view)
    assert menus.menu_beside(view, box, menus.Quotes()) == is_menu
