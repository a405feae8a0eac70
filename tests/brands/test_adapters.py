"""Recorded payloads, through the adapters and the core."""

import json
from pathlib import Path

import pytest

from roostd.brands import BRANDS, payload
from roostd.core.hook import Moment
from tests.core.bench import Bench
from tests.harness.machine import upstream

RECORDINGS = Path(__file__).parents[1] / "recordings"


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def payloads(path):
    found = [
        (line.get("payload") or line.get("hook"), line.get("event", "")) for line in lines(path)
    ]
    return [(fields, event) for fields, event in found if fields]


def files_of(name):
    if name in ("cursor", "grok"):
        return sorted(
            upstream("payloads").glob("cursor*.jsonl" if name == "cursor" else "g*.jsonl")
        )
    return sorted(RECORDINGS.glob(f"{name}-*/*.jsonl"))


def replay(name, path):
    bench = Bench()
    for fields, event in payloads(path):
        bench.hook(name, fields, event)
    return bench


# Each of these has a mark in its payloads. A later brand may copy Claude's shape exactly.
TOLD_APART = ("claude", "codex", "grok", "cursor", "opencode", "copilot", "pi", "gemini")


@pytest.mark.parametrize("name", TOLD_APART)
def test_no_other_adapter_hears_an_agent(name):
    recorded = [entry for path in files_of(name) for entry in payloads(path)]
    assert recorded
    for other in map(BRANDS.__getitem__, TOLD_APART):
        arguments = other.payload.events if other.name == "copilot" else [""]
        for fields, _ in recorded if other.name != name else []:
            for argument in arguments:
                assert payload.read_hook(other, fields, argument) is None, (other.name, fields)


@pytest.mark.parametrize(
    ("name", "scenario", "outcomes", "alerts"),
    [
        ("claude", "plain-turn", ["done"], 1),
        ("claude", "permission-approved", ["done"], 2),
        ("claude", "permission-denied", ["interrupted"], 1),
        ("claude", "api-error", ["failed"], 1),
        ("claude", "idle", ["done"], 1),
        ("claude", "clear", ["done", "done"], 2),
        ("claude", "async-out-of-order", ["done"], 1),
        ("codex", "empty-reply", ["done"], 1),
        ("codex", "permission-esc", ["interrupted"], 1),
        ("codex", "clear", ["done", "done"], 2),
        ("opencode", "permission-approved", ["done"], 2),
        ("opencode", "api-error", ["failed"], 1),
        ("opencode", "esc-mid-answer", ["interrupted"], 0),
        ("copilot", "permission-approved", ["done"], 2),
        ("copilot", "tool-auto-allowed", ["done", None], 1),
        ("copilot", "api-error", ["failed"], 1),
        ("gemini", "permission-approved", ["done", "done"], 3),
    ],
)
def test_recordings(name, scenario, outcomes, alerts):
    bench = replay(name, next(RECORDINGS.glob(f"{name}-*/{scenario}.jsonl")))
    assert (bench.outcomes(), len(bench.alerts)) == (outcomes, alerts)
    assert bench.wire.dropped_reports is None


def test_cursors_double_stop_is_one_interrupt():
    bench = replay("cursor", upstream("payloads") / "cursor.jsonl")
    assert (bench.outcomes(), bench.alerts) == (["done", "interrupted"], ["Turn complete"])
    assert bench.turns()[0].reply.startswith("I'll run")
    assert bench.wire.ownership is None


def test_groks_stop_gate_and_subagent():
    bench = replay("grok", upstream("payloads") / "gx-gate.jsonl")
    assert [(turn.outcome, turn.reply) for turn in bench.turns()] == [("done", "DONE2")] * 2
    assert bench.wire.ownership.metadata["gx.remote"] == "http://127.0.0.1:2431"
    assert bench.wire.dropped_reports is None


def test_groks_failure_alerts_once_with_its_details():
    bench = replay("grok", upstream("payloads") / "gx-failure.jsonl")
    assert bench.wire.agent_lifecycle == "failed"
    assert [alert[:18] for alert in bench.alerts] == ["Unauthorized (401)"]


@pytest.mark.parametrize("file", ["grok", "gx"])
def test_groks_cancels_are_interrupts(file):
    bench = replay("grok", upstream("payloads") / f"{file}.jsonl")
    assert {"done", "interrupted"} <= set(bench.outcomes())
    assert bench.wire.dropped_reports is None


@pytest.mark.parametrize(
    "url",
    [
        "https://127.0.0.1:1",
        "http://127.0.0.1:1/?token=x",
        "http://example.test:1",
        "http://[::1]:0",
    ],
)
def test_only_a_bare_loopback_url_is_passed_on(url):
    fields = {"hookEventName": "stop", "sessionId": "s", "gxRemote": url}
    assert payload.read_hook(BRANDS["grok"], fields, "").metadata == {}


def test_an_opencode_subagent_is_silent_but_for_its_dialogs():
    def moment(kind):
        fields = {"type": kind, "properties": {"sessionID": "child"}, "roost": {"root": "root"}}
        hook = payload.read_hook(BRANDS["opencode"], fields, "")
        return hook and (hook.moment, hook.session_id)

    assert [moment("session.idle"), moment("permission.asked")] == [None, (Moment.DIALOG, "root")]


def test_half_a_surrogate_pair_loses_no_event():
    assert payload.decode(rb'{"reply": "cut \ud83d"}') == {"reply": "cut \ufffd"}
