"""The options of each saved dialog. The expected labels are model-labelled."""

import pytest

from roostd.brands import BRANDS, saved_screen
from roostd.brands.menu import MenuRules, read_menu
from tests.brands.test_recorded_screens import SCREENS

LABELS = {
    "aider/waiting-shell-command": "Yes|No|Don't ask again",
    "claude/waiting-trust": "No, exit|Yes, I trust this folder",
    "claude/none-question": "Red|Green|Blue|Type something else",
    "cline/waiting-command": "Approve|Deny",
    "cline/waiting-question": "Red|Blue|Type a response...",
    "codex/waiting-trust": "Trust and continue|Back to Agent Command Center",
    "gemini/waiting-approve": "Allow once|Allow for this session|No, suggest changes (esc)",
    "goose/waiting-permission": "Allow|Always Allow|Deny|Cancel",
    "hermes/waiting-set-up": "Yes|No",
    "kimi/waiting-trust": "Trust this folder|Don't trust",
    "omp/waiting-question": "Red|Blue|Other (type your own)",
    "opencode/none-permission": "Allow once|Allow always|Reject",
    "vibe/waiting-trust": "Trust folder|Don't trust",
}
UNREADABLE = {
    *("amp/waiting-plugin", "cline/waiting-login", "cline/waiting-notice", "kilo/waiting-reject"),
    *("letta/waiting-title", "vibe/waiting-sign-in", "vibe/waiting-theme", "vibe/waiting-welcome"),
}
NAMED = {f"{path.parts[-3].partition('-')[0]}/{path.stem}": path for path in SCREENS}


def menu_of(text, rules=None, width=120):
    return read_menu(rules or MenuRules(), saved_screen.parse(text)[0], width)


@pytest.mark.parametrize("name", sorted({*LABELS, *(it for it in NAMED if "/waiting" in it)}))
def test_a_saved_dialog_gives_its_options(name):
    menu = menu_of(NAMED[name].read_text(), BRANDS[name.partition("/")[0]].menu)
    assert (menu is None) == (name in UNREADABLE)
    if name in LABELS:
        assert "|".join(it.label for it in menu.choices) == LABELS[name]


def test_only_another_question_changes_the_digest():
    wide = menu_of("Run rm -rf . (3s)?\n❯ 1. Yes, and never ask again\n  2. No")
    narrow = menu_of("Run rm -rf\n. (4s)?\n  1. Yes, and never\n     ask again\n❯ 2. No", width=22)
    other = menu_of("Run rm -rf / (3s)?\n❯ 1. Yes, and never ask again\n  2. No")
    assert wide.digest == narrow.digest != other.digest


@pytest.mark.parametrize("text", ["Go? [y/N] n", "[y] yes [n] no\ny", "Go? (Y)es/(N)o [Yes]: n"])
def test_a_question_with_an_answer_typed_has_no_options(text):
    assert menu_of(text) is None


def test_opencodes_permission_has_no_options_until_its_command_is_drawn():
    """It would take a new id when the command came, and lose what the hook had said of it."""
    rules, whole = BRANDS["opencode"].menu, NAMED["opencode/none-permission"].read_text()
    bare = whole.replace("  ┃\n  ┃  $ touch mock-ran.txt\n", "")
    assert "$ " in menu_of(whole, rules).head
    assert menu_of(bare, rules) is None
