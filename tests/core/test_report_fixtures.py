"""Roost's own fixtures for the report state machine."""

import json

from msgspec import convert, to_builtins

from roost_protocol.ops.agents import AgentReport
from roost_protocol.shapes import RANK, Ownership
from roostd.core import projection
from roostd.core.signals.process import take_mark
from roostd.core.signals.report import take_report
from tests.core.bench import SHELL, Bench
from tests.harness.machine import upstream


def cases(name):
    found = json.loads((upstream("agent-state-fixtures") / f"{name}.json").read_text())["cases"]
    assert found
    return found


def bench_in(state):
    bench = Bench()
    if (owner := state["ownership"]) and owner["source"]:
        bench.now = owner["last_event_at"]
        claim = {name: value for name, value in owner.items() if name != "last_event_at"}
        claim |= {"tab_id": "1", "ownership_action": "claim", "lifecycle": state["lifecycle"]}
        take_report(bench.status, convert(claim, AgentReport))
    # Some cases begin from fields that no report could have left.
    tab = bench.wire
    tab.shell_state, tab.agent_lifecycle = state["shell"], state["lifecycle"]
    tab.ownership = convert(owner, Ownership | None)
    projection.derive(tab)
    bench.workspace.notify(bench.tab, "Earlier", "alert", 0)
    return bench


def identity(tab):
    return tab.ownership and (tab.ownership.source, tab.ownership.session_id)


def test_transitions():
    for case in cases("transitions"):
        bench, report = bench_in(case["current"]), convert(case["report"], AgentReport)
        tab, bench.now = bench.wire, case["now"]
        take_mark(bench.status, case.get("shell_mark", ""), SHELL.pid)
        owner, lifecycle = identity(tab), tab.agent_lifecycle
        accepted = take_report(bench.status, report)
        attention = {"kind": "unchanged" if tab.notification else "clear"}
        if (alert := tab.notification) and alert.generation > 1:
            attention = {"kind": "set", "title": alert.title, "body": alert.body}
            attention["severity"] = report.severity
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
        tab = bench_in(case["state"]).wire
        assert case["expect"] == {
            "effective": tab.state,
            "is_live": tab.hook_active,
            "suppress_raw_osc": projection.agent_drives(tab),
        }, case["name"]


def test_shell_marks():
    for case in cases("shell_marks"):
        bench = bench_in(case["state"])
        tab = bench.wire
        assert case["expect"] == {
            "changed": take_mark(bench.status, case["body"], SHELL.pid),
            "shell": tab.shell_state,
            "lifecycle": tab.agent_lifecycle,
            "owner_retained": tab.ownership is not None,
        }, case["name"]


def test_rank():
    assert {case["lifecycle"]: case["expect"]["rank"] for case in cases("rank")} == RANK
