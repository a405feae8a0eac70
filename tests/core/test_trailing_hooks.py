"""OpenCode 2 ends every turn with OSC 7501 `idle`, and its hooks can trail by a whole turn."""

from itertools import combinations

import pytest

from tests.core.bench import Bench

ENDINGS = {
    "succeeded": ("finished", "done", 1),
    "failed": ("failed", "failed", 1),
    "interrupted": ("finished", "interrupted", 0),
}


def feed(bench, step):
    if "." in step:
        payload = {"type": step, "properties": {"sessionID": "s"}, "roost": {"reply": "Hi"}}
        return bench.hook("opencode", payload)
    return bench.osc(f"state={step}:app=opencode")


def after(*steps):
    bench = Bench()
    for step in steps:
        feed(bench, step)
    return bench


def merges(terminal, hooks):
    """Every possible order. The PTY is read before each hook, so one can lead only its twin."""
    length = len(terminal) + len(hooks)
    for places in combinations(range(length), len(hooks)):
        if all(place >= 2 * number for number, place in enumerate(places)):
            said, hooked = iter(terminal), iter(hooks)
            yield [next(hooked if place in places else said) for place in range(length)]


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("has_dialog", [False, True])
def test_the_hook_decides_how_a_turn_ended_in_any_order(ending, has_dialog):
    terminal = ["working", *["blocked", "working"] * has_dialog, "idle"]
    hooks = ["session.execution.started", *["permission.asked", "permission.replied"] * has_dialog]
    hooks.append(f"session.execution.{ending}")
    lifecycle, outcome, alerts = ENDINGS[ending]
    for steps in merges(terminal, hooks):
        bench = after("idle", "session.selected", *steps)
        bench.advance_to(2000)
        assert (bench.wire.agent_lifecycle, bench.outcomes()) == (lifecycle, [outcome]), steps
        # Hooks that are a whole turn behind are told as a turn of their own, dialog and all.
        dialogs = has_dialog * (2 if steps[: len(terminal)] == terminal else 1)
        assert len(bench.alerts) == alerts + dialogs, steps


def test_the_next_turn_may_begin_before_the_last_ones_hook():
    started, failed = "session.execution.started", "session.execution.failed"
    bench = after("session.selected", "working", started, "idle", "working", failed, started)
    bench.advance_to(2000)
    assert (bench.wire.agent_lifecycle, bench.outcomes()) == ("working", ["failed", None])


@pytest.mark.parametrize("hooks", [[], ["session.execution.started"]], ids=["unwired", "lost"])
def test_with_no_word_of_how_it_ended_a_turn_is_done(hooks):
    bench = after("working", *hooks)
    bench.advance_to(1001)
    feed(bench, "idle")
    bench.advance_to(1010)
    assert (bench.outcomes(), bench.alerts) == (["done"], ["Turn complete"])


def test_quitting_just_after_a_turn_is_no_death():
    bench = after("session.selected", "working", "session.execution.started", "idle", "clear")
    assert bench.outcomes() == ["done"]
