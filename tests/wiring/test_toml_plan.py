"""Hooks as `[[hooks]]` tables: wiring only adds bytes, and unwiring takes exactly those away."""

import tomllib

import pytest

from roostd.brands.base import SharedHooks
from roostd.wiring import engine, toml_plan
from roostd.wiring.jsontree import Malformed

OURS = {"command": "ours", "timeout": 10}
HOOKS = SharedHooks("config.toml", {"Start": OURS, "Stop": OURS}, format="toml")
START = '[[hooks]]\nevent = "Start"\ncommand = "ours"\ntimeout = 10'
STOP = START.replace("Start", "Stop")
THEIRS = "[[hooks]]  # mine\nevent='Stop'\n\tcommand = 'say \"é\"'"
BODIES = [
    "",
    "# only a comment",
    "telemetry = false",
    "ratio = nan\nbig = 1_000\nwhen = 1979-05-27T07:32:00Z  ",
    "[models.'a.b']\nlist = [\n  1, # one\n]\n\n[providers]",
    THEIRS,
    f"{THEIRS}\n\n[loop]\nsteps = 3\n\n{THEIRS}\n# the end",
    f"quoted = '''\n\n{START}\n\n{STOP}\n'''",
]


def listed(text):
    return tomllib.loads(text.removeprefix("\ufeff")).get("hooks", [])


@pytest.mark.parametrize("body", BODIES, ids=range(len(BODIES)))
def test_every_byte_comes_back(body):
    ours = [{"event": event, **OURS} for event in HOOKS.handlers]
    for mark in ("", "\ufeff"):
        for newline in ("\n", "\r\n"):
            for ending in ("", "\n", "\n\n\n", "\n  "):
                text = mark + (body + ending).replace("\n", newline)
                wired = toml_plan.wire(text, HOOKS)
                assert listed(wired) == listed(text) + ours
                assert wired.startswith(text.rstrip())
                assert "\r" not in text or "\n" not in wired.replace("\r\n", "")
                assert toml_plan.wire(wired, HOOKS) == wired
                assert toml_plan.unwire(wired, HOOKS) == text


def test_only_a_file_that_we_made_is_deleted():
    wired = toml_plan.wire(None, HOOKS)
    assert wired == f"{START}\n\n{STOP}\n"
    assert toml_plan.unwire(wired, HOOKS, created=True) is None
    assert toml_plan.unwire(wired, HOOKS) == ""
    assert toml_plan.unwire(f"a = 1\n{wired}", HOOKS, created=True) == "a = 1\n"


def test_what_the_user_wrote_meanwhile_stays():
    later = f"\n{THEIRS}\n"
    wired = toml_plan.wire("a = 1\n", HOOKS)
    assert toml_plan.unwire(f"# new\n{wired}{later}", HOOKS) == f"# new\na = 1\n{later}"


def test_an_entry_that_the_user_edited_is_theirs():
    edited = STOP.replace("10", "99")
    text = f"a = 1\n\n{START}\n\n{edited}\n"
    assert toml_plan.wire(text, HOOKS) == text
    assert toml_plan.unwire(text, HOOKS) == f"a = 1\n\n{edited}\n"


def test_entries_that_the_agent_respelled_are_still_removed():
    respelled = toml_plan.wire(f"{THEIRS}\n", HOOKS).replace('"ours"', "'ours'")
    assert toml_plan.unwire(respelled, HOOKS).rstrip() == THEIRS


@pytest.mark.parametrize("text", ["hooks = []\n", "hooks = 1\n", "[hooks]\n", "a = \n"])
def test_a_file_that_cannot_take_a_table_is_refused(text):
    with pytest.raises(Malformed):
        toml_plan.wire(text, HOOKS)


@pytest.mark.parametrize("before", [b"", b"\xef\xbb\xbf# mine\r\ntelemetry = false", b"a=1\n\n"])
def test_kimis_file_comes_back_from_the_disk_as_it_was(machine, before):
    path = machine.home / ".kimi-code/config.toml"
    path.parent.mkdir()
    path.write_bytes(before)
    assert engine.install(["kimi"]).errors == []
    assert {"TurnStarted", "Stop"} <= {it["event"] for it in listed(path.read_text())}
    assert engine.uninstall(["kimi"]).errors == []
    assert path.read_bytes() == before
