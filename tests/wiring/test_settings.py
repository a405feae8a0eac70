import string

import pytest

from roostd import settings
from roostd.system import config
from roostd.ui.keys import parse_prefix


def read(text):
    return settings.Settings(config.parse(text))


@pytest.mark.parametrize("line", ["= 0", "= Disabled", "\u00a0=\u00a0no", '= "off" # why'])
def test_a_switch_does_what_it_plainly_means(line):
    chosen = read(f"resume-agents {line}\nterminal-alerts {line}")
    assert (chosen.flag("resume-agents"), chosen.text("terminal-alerts")) == (False, "off")
    assert not list(chosen.problems())


@pytest.mark.parametrize(
    ("line", "cure"),
    [
        ("desktop-alert = off", "did you mean `desktop-alerts`?"),
        ("RESUME_AGENTS = off", "did you mean `resume-agents`?"),
        ("opencod-server = on", "did you mean `opencode-server`?"),
        ("resume-agents: off", "write it as `resume-agents = value`"),
        ("resume-agents off", "write it as `resume-agents = value`"),
        ("resume agents = off", "write it as `resume-agents = value`"),
        ("[zzz]", "write it as `key = value`"),
        ("zzz = 1", "docs/config.md lists them"),
        ("terminal-alerts = loud", "it takes auto, on, off, 9 or 777"),
        ("prefix = ctrl-m", "it takes a key like ctrl-a or alt-x"),
        ("names-rest-minutes = 5m", "it takes a number, 0 or more"),
        ("peers = off", "line 3 sets it again"),
    ],
)
def test_a_line_with_no_effect_is_named(line, cure):
    (problem,) = read(f"# mine\r\n{line}\r\npeers = on\r\n").problems()
    assert problem.startswith(f"line 2: `{line}` is ignored: ")
    assert problem.endswith(cure)


def test_roosts_keys_and_comments_stay_quiet():
    text = "\ufefftheme = x\nkeybind = ctrl+t = new_tab\nkeybind = a = b\n; note\n\nnames =\n"
    assert not list(read(text).problems())


def test_the_problems_are_bounded():
    assert len(list(read("nonsense\n" * 5000).problems())) == settings.MAX_PROBLEMS + 1


def test_doctor_and_the_ui_agree_on_a_prefix():
    for modifier in ("ctrl-", "C-", "alt+", "meta ", "^", "shift-", ""):
        for key in (*string.ascii_letters, *"1[\\]^_", "space"):
            named = list(read(f"prefix = {modifier}{key}").problems())
            assert bool(named) == (parse_prefix(modifier + key) is None), modifier + key
