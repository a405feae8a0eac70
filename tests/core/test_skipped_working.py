"""On a busy machine, Claude Code can go from `idle` to a later state and never say `working`."""

import pytest

from tests.core.bench import Bench

ASKS = "blocked:kind=permission"


def heard(*states, bench=None, app="claude-code"):
    bench = bench or Bench()
    for state in states:
        bench.osc(f"state={state}:app={app}")
        bench.advance_to(bench.now + 1)
    return bench


@pytest.mark.parametrize(
    ("states", "outcomes", "lifecycle", "alerts"),
    [
        ([ASKS], [None], "waiting", 1),
        (["blocked:kind=question"], [None], "waiting", 1),
        ([ASKS, "working", "done"], ["done"], "finished", 2),
        ([ASKS, "done"], ["done"], "finished", 2),
        ([ASKS, "idle"], ["interrupted"], "finished", 1),
        (["done"], ["done"], "finished", 1),
        (["error:msg=Tm8="], ["failed"], "failed", 1),
        (["done", ASKS, "done"], ["done", "done"], "finished", 3),
        (["error:msg=Tm8=", ASKS], ["failed", None], "waiting", 2),
    ],
)
def test_what_only_a_turn_can_lead_to_is_a_turn(states, outcomes, lifecycle, alerts):
    bench = heard("idle", *states)
    assert (bench.outcomes(), bench.wire.agent_lifecycle) == (outcomes, lifecycle)
    assert len(bench.alerts) == alerts


@pytest.mark.parametrize(
    "states",
    [
        [ASKS, "idle"],
        ["idle", "blocked", "idle"],
        ["idle", "blocked", "done"],
        ["idle", "blocked:kind=auth", "idle"],
        ["idle", f"{ASKS}:id=startup/hooks", "idle"],
    ],
)
def test_other_dialogs_are_no_turn(states):
    assert heard(*states).outcomes() == []


def test_a_result_that_is_repeated_after_a_parts_dialog_is_no_new_turn():
    bench = heard("idle", "working", "done", f"{ASKS}:id=sub", "clear:id=sub", "done")
    assert (bench.outcomes(), bench.alerts) == (["done"], ["Turn complete", "Needs permission"])


def test_another_chats_dialog_is_no_turn_of_opencodes():
    bench = heard("idle", ASKS, "idle", app="opencode")
    assert (bench.outcomes(), bench.alerts) == ([], ["Needs permission"])


def test_a_turn_that_hooks_told_of_is_not_counted_again():
    bench = heard("idle")
    for event in ("SessionStart", "UserPromptSubmit", "Stop"):
        bench.claude(event, prompt_id="a")
    heard("done", bench=bench)
    assert (bench.outcomes(), len(bench.alerts)) == (["done"], 1)


def test_hooks_that_come_after_the_dialog_join_its_turn():
    bench = heard("idle", ASKS)
    for event in ("SessionStart", "UserPromptSubmit", "PermissionRequest", "Stop"):
        bench.claude(event, prompt_id="a")
    heard("done", bench=bench)
    assert bench.outcomes() == ["done"]
