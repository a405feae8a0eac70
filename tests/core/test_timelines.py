"""Two real runs, with hooks and OSC 7501 interleaved. Their `expect` fields are model-labelled."""

import pytest

from tests.brands.test_adapters import RECORDINGS, lines
from tests.core.bench import Bench

OUTCOMES = ["done", "done", *["interrupted"] * 4, "failed"]
# Two finished turns, three dialogs and a failure. Claude also opens with a dialog.
ALERTS = {"claude": 7, "codex": 6}
TWINS = {
    "UserPromptSubmit": "working",
    "PermissionRequest": "blocked",
    "Stop": "done",
    "StopFailure": "error",
    "Interrupt": "idle",
    "SessionEnd": "clear",
}


def twin_pairs(steps):
    for at, step in enumerate(steps):
        state = TWINS.get(step.get("hook", {}).get("hook_event_name"))
        near = [
            other
            for other, twin in enumerate(steps)
            if twin.get("osc", "").startswith(f"state={state}")
            and abs(twin["t_ms"] - step["t_ms"]) < 250
        ]
        if near:
            yield at, min(near, key=lambda other: abs(other - at))


def swapped(steps, pairs):
    steps = list(steps)
    for one, other in pairs:
        times = steps[one]["t_ms"], steps[other]["t_ms"]
        steps[one], steps[other] = (
            steps[other] | {"t_ms": times[0]},
            steps[one] | {"t_ms": times[1]},
        )
    return steps


def check(agent, steps):
    bench = Bench()
    for step in steps:
        bench.advance_to(1000 + step["t_ms"] / 1000)
        if "hook" in step:
            bench.hook(agent, step["hook"])
        elif "osc" in step:
            bench.osc(step["osc"])
        elif "expect" in step:
            assert bench.wire.agent_lifecycle == step["expect"], step
    assert (bench.outcomes(), len(bench.alerts)) == (OUTCOMES, ALERTS[agent])
    assert (bench.wire.ownership, bench.wire.dropped_reports) == (None, None)
    return bench


@pytest.fixture(params=ALERTS)
def timeline(request):
    return request.param, lines(next(RECORDINGS.glob(f"{request.param}-*/timeline.jsonl")))


def test_as_recorded(timeline):
    turns = check(*timeline).turns()
    assert [turn.reply for turn in turns[:2]] == ["Mock reply.", "Tool finished."]
    assert all(turn.session_id for turn in turns)


def test_with_no_hooks(timeline):
    agent, steps = timeline
    check(agent, [step for step in steps if "hook" not in step])


def test_with_twins_swapped(timeline):
    agent, steps = timeline
    pairs = list(twin_pairs(steps))
    assert len(pairs) >= 16
    for chosen in [pairs, *([pair] for pair in pairs)]:
        assert check(agent, swapped(steps, chosen)).turns()[0].reply == "Mock reply."
