"""Roost's own fixtures for the report state machine."""

import json

from msgspec import convert, to_builtins

from roost_protocol.ops.agents import AgentReport
from roost_protocol.shapes import RANK, Ownership
from roostd.core import report as machine
from tests.core.bench import new_tab
from tests.harness.machine import upstream


def cases(name):
    found = json.loads((upstream("agent-state-fixtures") / f"{name}.json").read_text())["cases"]
    assert found
    return found


def tab_in(state):
    tab = new_tab()[1].wire
    tab.shell_state, tab.agent_lifecycle = state["shell"], state["lifecycle"]
    tab.ownership = convert(state["ownership"], Ownership | None)
    machine.derive(tab)
    return tab


def identity(tab):
    return tab.ownership and (tab.ownership.source, tab.ownership.session_id)


def test_transitions():
    for case in cases("transitions"):
        tab, report = tab_in(case["current"]), convert(case["report"], AgentReport)
        machine.apply_mark(tab, case.get("shell_mark", ""))
        owner, lifecycle = identity(tab), tab.agent_lifecycle
        accepted = machine.refusal(tab, report) is None
        kind = machine.apply(tab, report, case["now"]) if accepted else "preserve"
        attention = {"kind": "unchanged" if kind == "preserve" else kind}
        if kind == "set":
            attention |= {"title": report.title, "body": report.body, "severity": report.severity}
        assert case["expect"] == {
            "accepted": accepted,
            "ownership_changed": identity(tab) != owner,
            "lifecycle_changed": tab.agent_lifecycle != lifecycle,
            "attention": attention,
            "state": {
                "shell": tab.shell_state,
                "lifecycle": tab.agent_lifecycle,
                "ownership": to_builtins(tab.ownership),
            },
            "effective": tab.state,
        }, case["name"]


def test_derivation():
    for case in cases("derivation"):
        tab = tab_in(case["state"])
        assert case["expect"] == {
            "effective": tab.state,
            "is_live": tab.hook_active,
            "suppress_raw_osc": machine.agent_drives(tab),
        }, case["name"]


def test_shell_marks():
    for case in cases("shell_marks"):
        tab = tab_in(case["state"])
        assert case["expect"] == {
            "changed": machine.apply_mark(tab, case["body"]),
            "shell": tab.shell_state,
            "lifecycle": tab.agent_lifecycle,
            "owner_retained": tab.ownership is not None,
        }, case["name"]


def test_rank():
    assert {case["lifecycle"]: case["expect"]["rank"] for case in cases("rank")} == RANK
