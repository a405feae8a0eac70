"""A brand whose only hook is a Stop: its screen claims the agent, and the hook brings the reply."""

from pathlib import Path

import pytest

from roostd.brands import payload
from roostd.brands.registry import Catalog
from roostd.core.agent import Sighting
from roostd.core.hook import Origin
from roostd.core.model import Process
from roostd.core.signals.hook import take_hook
from roostd.core.signals.screen import take_screen
from tests.core.bench import Bench

MANIFEST = b"""name = "frob"
title = "Frob"
programs = ["frob"]
payload.events.Stop = { moment = "stop", reply = "{said}" }
"""
FROB = Catalog({Path("frob.toml"): MANIFEST}).brands["frob"]
JOB, CHILD = Process(200, 2.0), Process(300, 3.0)
ITS_OWN = Origin(agent=JOB, job=JOB, in_foreground=True)


@pytest.fixture
def bench():
    bench = Bench()
    bench.workspace.traits["frob"] = FROB.traits
    show(bench, "ready")
    return bench


def show(bench, *states):
    for state in states:
        seen = Sighting(state, state)
        while wait := take_screen(bench.status, FROB.name, seen, JOB, FROB.moments):
            bench.now += wait + 0.01


def stop(bench, said, session="s", origin=ITS_OWN):
    fields = {"hook_event_name": "Stop", "session_id": session, "said": said}
    take_hook(bench.status, payload.read_hook(FROB, fields, ""), origin)


def turns(bench):
    return [(turn.outcome, turn.session_id, turn.reply) for turn in bench.turns()]


@pytest.mark.parametrize("seen_first", [(), ("working",), ("working", "ready")])
def test_the_reply_arrives_whatever_the_screen_saw_first(bench, seen_first):
    claimed = bench.status.agent
    show(bench, *seen_first)
    stop(bench, "one")
    show(bench, "ready")
    assert turns(bench) == [("done", "s", "one")]
    assert (bench.wire.agent_lifecycle, bench.alerts) == ("finished", ["Turn complete"])
    assert bench.status.agent is claimed and bench.wire.ownership.session_id == "s"

    stop(bench, "too quick to see")
    assert turns(bench) == [("done", "s", "one"), ("done", "s", "too quick to see")]


def test_a_turn_that_was_interrupted_does_not_take_the_next_ones_reply(bench):
    show(bench, "working", "interrupted")
    stop(bench, "two")
    assert [(it.outcome, it.reply) for it in bench.turns()] == [
        ("interrupted", None),
        ("done", "two"),
    ]


def test_a_new_session_shows_in_its_first_stop(bench):
    stop(bench, "one")
    show(bench, "working")
    stop(bench, "two", "after-clear")
    assert turns(bench) == [("done", "s", "one"), ("done", "after-clear", "two")]


def test_the_stop_of_an_agent_that_it_runs_ends_nothing(bench):
    stop(bench, "one")
    show(bench, "working")
    stop(bench, "the child's", "child", Origin(agent=CHILD, ancestors=(JOB,), job=JOB))
    assert turns(bench) == [("done", "s", "one"), (None, "s", None)]


@pytest.mark.parametrize(("shown", "outcome"), [("waiting", None), ("failed", "failed")])
def test_the_screen_still_begins_a_turn_that_it_never_saw_at_work(bench, shown, outcome):
    stop(bench, "one")
    show(bench, shown, shown)
    assert (bench.outcomes(), bench.wire.agent_lifecycle) == (["done", outcome], shown)


@pytest.mark.parametrize("said", ["working", "blocked"])
def test_so_does_osc_7501(bench, said):
    stop(bench, "one")
    bench.osc("state=working")
    bench.osc(f"state={said}")
    bench.advance_to(bench.now + 1)
    assert bench.outcomes() == ["done", None]
    bench.osc("state=working")
    stop(bench, "two")
    assert bench.outcomes() == ["done", None]  # It takes no prompt until it says so.
    bench.osc("state=done")
    assert turns(bench) == [("done", "s", "one"), ("done", "s", "two")]
