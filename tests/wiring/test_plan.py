import json
import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from roostd.brands.base import SharedHooks, handler, hook_command
from roostd.wiring import jsonedit, jsontree, plan

OURS = handler(hook_command("claude"))
GROUP = {"hooks": [OURS]}
HOOKS = SharedHooks("settings.json", {"Start": OURS, "Stop": OURS}, {"Later": OURS})
BASH = {"type": "command", "bash": hook_command("copilot", "stop")}
FLAT = SharedHooks(
    "hooks.json", {"Start": BASH, "Stop": BASH}, grouped=False, defaults={"version": 1}
)
THEIRS = {"type": "command", "command": 'echo "$ROOST_AGENT_HOOK"'}

SPACES = ["", "", "", " ", "  ", "\t", "\n", "\r\n", "\n  ", "\r\n\t", " \n\n", "\r"]
COMMENTS = ["/* }, */", " // ]\n", "// c \r\n  ", "\n/*\n*/ "]
SCALARS = ["1.0E+2", "-0", "null", "true", r'"\u0063\/\ud800"', '"é // \u2028"', "9" * 30]


@st.composite
def documents(draw, versions=()):
    """Settings of the right shape, in any layout."""
    fillers = draw(st.sampled_from([[""], SPACES, SPACES + COMMENTS]))

    def pick(choices):
        return draw(st.sampled_from(choices))

    def container(brackets, item):
        items = [pick(fillers) + item() + pick(fillers) for _ in range(pick([0, 1, 2]))]
        comma = pick(["", "", ","]) if items else ""
        return brackets[0] + ",".join(items) + comma + pick(fillers) + brackets[1]

    def member(name, value):
        return f'"{name}"{pick(fillers)}:{pick(fillers)}{value}'

    def event():
        groups = container("[]", lambda: pick([json.dumps({"hooks": [THEIRS]}), "{}", "7"]))
        return member(pick(["Stop", r"St\u006fp", "Start", "Later", "Other"]), groups)

    def setting():
        name = pick(["hooks", "hooks", "flags", "model", *versions])
        if name == "version":
            return member(name, pick(["1", "2"]))
        return member(name, pick(SCALARS) if name == "model" else container("{}", event))

    root = container("{}", setting) if pick(range(10)) else ""
    return pick(["", "\ufeff"]) + pick(fillers) + root + pick(fillers) + pick(["", "// end"])


def loads(text):
    """Read with the standard library, as a check on our own parser."""
    for noise in (r"//[^\r\n]*|/\*.*?\*/", r",(?=\s*[\]}])"):
        text = re.sub(rf'("(?:\\.|[^"\\])*")|{noise}', lambda hit: hit[1] or "", text, flags=re.S)
    return json.loads(text.removeprefix("\ufeff").strip() or "{}")


def only_adds(old, new):
    rest = iter(new)
    return all(char in rest for char in old)


quickly = settings(
    max_examples=300,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)


@quickly
@given(documents())
def test_install_only_adds_and_uninstall_restores(old):
    new = plan.wire(old, HOOKS)
    expected = loads(old)
    for event in HOOKS.handlers:
        expected.setdefault("hooks", {}).setdefault(event, []).append(GROUP)
    assert loads(new) == expected
    assert only_adds(old, new)
    assert plan.wire(new, HOOKS) == new
    assert plan.unwire(new, HOOKS) == old


@quickly
@given(documents(versions=["version"]))
def test_flat_hooks_and_their_version_come_and_go(old):
    new = plan.wire(old, FLAT)
    expected = {"version": 1} | loads(old)
    for event in FLAT.handlers:
        expected.setdefault("hooks", {}).setdefault(event, []).append(BASH)
    assert loads(new) == expected
    assert only_adds(old, new)
    assert plan.wire(new, FLAT) == new
    assert plan.unwire(new, FLAT) == old


def test_a_version_stays_for_hooks_that_came_after_ours():
    text = jsonedit.append(plan.wire("{}", FLAT), ("hooks", "Stop"), THEIRS)
    assert loads(plan.unwire(text, FLAT)) == {"version": 1, "hooks": {"Stop": [THEIRS]}}


@quickly
@given(documents(), st.permutations([("version",), ("flags", "ON"), ("hooks", "flat", 0)]))
def test_other_shapes_come_out_in_any_order(old, paths):
    text = jsonedit.set_default(old, ("version",), 1)
    text = jsonedit.set_default(text, ("flags", "ON"), True)
    text = jsonedit.append(text, ("hooks", "flat"), OURS)
    value = loads(text)
    assert (value["version"], value["flags"]["ON"], value["hooks"]["flat"]) == (1, True, [OURS])
    assert jsonedit.set_default(text, ("version",), 2) == text
    for path in paths:
        text = jsonedit.remove(text, path)
    assert text == old


@pytest.mark.parametrize(
    "old", ["", "\n", "{}", "{ }", "{\n}\n", '{"hooks": {}}', '{"hooks": {"Stop": []}}']
)
def test_what_was_empty_stays_as_it_was(old):
    assert plan.unwire(plan.wire(old, HOOKS), HOOKS) == old


@pytest.mark.parametrize(
    ("layout", "newline"),
    [({"indent": 4}, "\n"), ({"indent": "\t"}, "\r\n"), ({"separators": (",", ":")}, "\n")],
)
def test_additions_follow_the_files_layout(layout, newline):
    def written(hooks):
        return json.dumps({"model": "x", "hooks": hooks}, **layout).replace("\n", newline)

    theirs = {"hooks": [THEIRS]}
    new = plan.wire(written({"Stop": [theirs]}), HOOKS)
    assert new == written({"Stop": [theirs, GROUP], "Start": [GROUP]})


def test_a_comment_stays_on_its_line():
    assert '"a": 1, // why\n  "hooks"' in plan.wire('{\n  "a": 1 // why\n}', HOOKS)


@pytest.mark.parametrize(
    "edited", [{"hooks": [OURS | {"timeout": 3}]}, {"matcher": "Bash", "hooks": [OURS]}]
)
def test_an_edited_entry_is_neither_doubled_nor_removed(edited):
    old = json.dumps({"hooks": {"Stop": [edited]}})
    new = plan.wire(old, HOOKS)
    assert loads(new)["hooks"] == {"Stop": [edited], "Start": [GROUP]}
    assert plan.survey(new, HOOKS).modified == ["Stop"]
    assert plan.unwire(new, HOOKS) == old


@pytest.mark.parametrize("handlers", [[OURS, THEIRS], [THEIRS, OURS], [OURS, THEIRS, OURS]])
def test_a_handler_added_to_our_group_survives(handlers):
    text = json.dumps({"hooks": {"Stop": [{"hooks": handlers}], "Start": [GROUP, GROUP]}}, indent=2)
    left = json.dumps({"hooks": {"Stop": [{"hooks": [THEIRS]}]}}, indent=2)
    assert plan.unwire(text, HOOKS) == left


def test_removal_keeps_the_line_break_that_ends_a_comment():
    text = '{"hooks": {"Stop": [7, // mine\n' + json.dumps(GROUP) + "]}}"
    assert plan.unwire(text, HOOKS) == '{"hooks": {"Stop": [7 // mine\n]}}'


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"a": [1,', "cut short"),
        ('{"a": 1\n "b": 2}', "line 2:2"),
        ("{} {}", "end of the file"),
        ("[]", "top level is not an object"),
        ('{"hooks": null}', '"hooks" is not an object'),
        ('{"hooks": {"Stop": {}}}', '"hooks.Stop" is not a list'),
        pytest.param("[" * 5000, "nested", id="deep"),
        pytest.param(" " * (jsontree.MAX_CHARS + 1), "longer", id="long"),
    ],
)
def test_what_cannot_be_edited_names_the_cause(text, cause):
    with pytest.raises(jsontree.Malformed, match=cause):
        plan.wire(text, HOOKS)
