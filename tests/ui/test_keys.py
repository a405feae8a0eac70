import subprocess
import sys

import pytest

from roostd import settings
from roostd.system import config
from roostd.ui import preferences
from roostd.ui.keymap.keymap import Chord
from roostd.ui.keys import InputSplitter
from tests.ui.conftest import Ui
from tests.ui.test_faithful_terminal import expect_input, raw_tab


def read(text):
    chosen = settings.Settings(config.parse(text))
    keymap, _, problems = preferences.read(chosen)
    return keymap, [*chosen.problems(), *problems["keys"], *problems["colors"]]


@pytest.mark.parametrize(
    ("sent", "name", "latin"),
    [
        ("\x1b[1080::98;5u", "ctrl b", "ctrl b"),
        ("\x1b[1080::98;197u", "ctrl b", "ctrl b"),  # Caps Lock and Num Lock.
        ("\x1b[1080;5u", "ctrl b", "ctrl b"),
        ("\x1b[27;5;1080~", "ctrl b", "ctrl b"),
        ("\x1b[27;5;66~", "ctrl b", "ctrl b"),
        ("\x1b[27;6;98~", "ctrl B", "ctrl B"),
        ("\x1b[1089::99u", "с", "c"),
        ("с", "с", "c"),
        ("\x1b[1089::99;65u", "С", "c"),
        ("\x1b[1089:1057:99;2u", "С", "C"),
        ("\x1b[1073:1041:44;2u", "Б", "<"),
        ("\x1b[51:8470;2u", "№", "#"),
        ("\x1b[55:63;2u", "?", "?"),
        ("\x1b[3649::99;;3649u", "แ", "c"),
        ("\x1b[120::98;5u", "ctrl x", "ctrl x"),  # Dvorak.
        ("\x1b[57400;129u", "1", "1"),
        ("\x1b[15;5~", "ctrl f5", "ctrl f5"),
        ("\x1bOP", "f1", "f1"),
        ("\b", "backspace", "ctrl h"),
    ],
)
def test_a_key_has_its_own_name_and_a_latin_one(sent, name, latin):
    (key,) = InputSplitter().feed(sent.encode())
    assert (key.name, key.latin) == (name, latin)


@pytest.mark.parametrize(
    ("line", "key", "prefixed"),
    [
        ("bind = t zoom # mine", "t", True),
        ("Bind=T=Zoom", "T", True),
        ('bind = "Ctrl+T" = "zoom"', "ctrl t", True),
        ("bind = Ctrl + T: zoom", "ctrl t", True),
        ("bind = prefix+PgDn -> zoom", "page down", True),
        ("bind = = zoom", "=", True),
        ("bind = '#' zoom", "#", True),
        ("bind = 1 zoom\nbind = 0 tab_1", "1", True),
        ("bind = -n M-Left zoom", "meta left", False),
        ("bind-direct = alt-shift-h zoom", "meta H", False),
        ("bind-direct = alt-- zoom", "meta -", False),
        ("bind-direct = F5\tzoom", "f5", False),
    ],
)
def test_bindings_as_people_write_them(line, key, prefixed):
    keymap, problems = read(line)
    assert (keymap.bound[Chord(key, prefixed)].name, problems) == ("zoom", [])


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("bind = t zom", "did you mean `zoom`?"),
        ("bind = t zoom\nbind = t help", "line 1: `bind = t zoom` clashes with line 2"),
        ("bind = x zoom", "clashes with `close-tab`"),
        ("bind-direct = C-b zoom", "clashes with the prefix"),
        ("bind-direct = t zoom", "clashes with typing"),
        ("bind = ctrl-1 zoom", "cannot send"),
        ("bind = ctrl-i zoom", "send it as tab"),
        ("bind = banana zoom", "is not a key"),
        ("bind = # zoom", "`hash`"),
        ("bind = t run", "takes a shell command"),
        ("unbind = f9", "nothing is bound"),
        ("ui-color = acent red", "did you mean `accent`?"),
        ("ui-color = accent #12345", "#rrggbb"),
    ],
)
def test_a_mistake_is_named(text, said):
    (problem,) = read(text)[1]
    assert said in problem


def test_no_default_keys_clash_and_roosts_lines_are_left_alone():
    keymap, problems = read('keybind = ctrl+t = new_tab\ncommand = label="a" run="b"\ntheme = Nord')
    assert problems == []
    assert len(keymap.bound) == sum(len(it.keys) for it in keymap.actions.values())
    assert len(keymap.actions) == len(preferences.ACTIONS)


def test_doctor_names_a_clash_without_urwid(machine):
    machine.configure("agent-hooks = off\nbind = x zoom\n")
    assert "clashes with `close-tab`" in str(machine.json("roost", "doctor"))
    code = "import sys, roostd.cli.doctor; sys.exit('urwid' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.slow
def test_direct_keys_commands_and_a_russian_layout(daemon):
    daemon.configure(
        "agent-hooks = off\nunbind = d\nbind-direct = alt-r rename-tab\n"
        'bind = e run echo "ran in $ROOST_FOCUSED_TITLE"\n'
        'bind = E split echo "beside $ROOST_FOCUSED_TITLE"; cat\n'
    )
    ui = Ui(daemon)
    ui.wait_focus("1")
    tab = raw_tab(daemon, ui)
    for sent in ("\x1br", "\x1b[27;3;114~", "\x1b[1082::114;3u\x1b[1082::114;3:3u"):
        ui.type(f"{sent}\x15\x1b[1089::99u$(id)\r\x1bt\x02d\x1b[116;3u")
        expect_input(daemon, ui, tab, "\x1bt\x1b[116;3u")
    ui.wait_text("с$(id)")
    ui.type("\x1b[1080::98;5u\x1b[1091::101u")
    ui.wait_text("ran in с$(id)")
    ui.command("E")
    ui.wait_text("beside с$(id)", "ready")
