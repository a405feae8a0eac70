"""The socket as any script sees it: lines of JSON."""

import json
import socket

import pytest

from roost_protocol import RoostError
from roost_protocol.ops import OPS

EXAMPLES = """\
{"tab_id": "7", "source": "craze", "session_id": "acp-9f2", "ownership_action": "claim", \
"lifecycle": "working", "metadata": {"craze.provider": "cursor-agent", "model": "claude-opus-4"}}
{"tab_id": "7", "source": "craze", "session_id": "acp-9f2", "ownership_action": "preserve", \
"lifecycle": "waiting", "attention": "set", "title": "Needs input", \
"body": "approve the shell command?"}
{"tab_id": "7", "source": "craze", "session_id": "acp-9f2", "ownership_action": "release"}
"""


@pytest.fixture
def exchange(daemon):
    raw = daemon.raw_socket()
    with raw.makefile("rb") as replies:

        def send(line):
            raw.sendall(line.encode() + b"\n")
            return json.loads(replies.readline())

        yield send


def test_a_script_claims_reports_and_releases(daemon, exchange):
    while daemon.open("cat") != "7":
        pass
    states = []
    for params in EXAMPLES.splitlines():
        result = exchange(f'{{"id": "1", "op": "tab.agent_report", "params": {params}}}')["result"]
        states.append((result["accepted"], result["tab"]["state"], result["tab"]["hook_active"]))
    assert states == [(True, "running", True), (True, "needs_input", True), (True, "none", False)]


def test_each_fault_gets_its_code_and_the_connection_goes_on(exchange):
    report = '{"id":"5","op":"tab.agent_report","params":{"tab_id":"1","source":"x",%s}}'
    faults = [
        (report % '"ownership_action":"claim","colour":"red"', "5", "unknown-field"),
        (report % '"lifecycle":"working"', "5", "missing-param"),
        (report % '"ownership_action":"seize"', "5", "invalid-param"),
        (report % '"ownership_action":"claim","attention":"set","title":"t"', "5", "invalid-param"),
        ("{not json", "0", "parse-error"),
        ("[" * 100_000, "0", "parse-error"),
        ('{"id":7,"op":"identify"}', "0", "parse-error"),
        ('{"id":"8","op":"identify","extra":1}', "8", "parse-error"),
        ('{"id":"9","op":"tab.explode"}', "9", "unknown-op"),
        ('{"id":"9","op":"tab.close","params":{"tab_id":"99"}}', "9", "not-found"),
        ('{"id":"9","op":"tab.close","params":{"tab_id":"01"}}', "9", "invalid-param"),
        ('{"id":"9","op":"tab.close","params":{"tab_id":1}}', "9", "invalid-param"),
        ('{"id":"9","op":"tab.write","params":{"tab_id":"1","data":"*"}}', "9", "invalid-param"),
        ('"' + "x" * (17 * 1024 * 1024), "0", "frame-too-large"),
    ]
    for line, request_id, code in faults:
        reply = exchange(line)
        assert (reply["id"], reply["ok"], reply["error"]["code"]) == (request_id, False, code)
    assert exchange('{"id":"10","op":"identify","params":null}')["ok"]


def test_pipelined_requests_are_answered_in_order_after_a_half_close(daemon):
    raw = daemon.raw_socket()
    slow = '"op":"session.set_agent_hooks","params":{"agents":["nobody"],"client":"test"}'
    lines = [
        f'{{"id":"{n}",{slow}}}' if n == 3 else f'{{"id":"{n}","op":"tab.list"}}' for n in range(9)
    ]
    raw.sendall("\n".join(lines).encode())
    raw.shutdown(socket.SHUT_WR)
    with raw.makefile() as replies:
        assert [json.loads(line)["id"] for line in replies] == [str(n) for n in range(9)]


def test_identify_lists_every_op_and_its_fields(daemon, machine):
    identity = daemon.call("identify")
    assert set(identity["ops"]) == set(OPS)
    assert "lifecycle_if" in identity["fields"]["tab.agent_report"]
    assert daemon.call("session.identify")["session_protocol"] == 6

    machine.start()
    assert "tab.feed_pty_bytes" not in machine.call("identify")["ops"]
    assert machine.refusal("tab.feed_pty_bytes", tab_id="1", data=b"") == "not-enabled"


def test_a_nested_claim_is_dropped_and_counted(daemon):
    tab = daemon.open("cat")
    daemon.feed(tab, "\x1b]133;C\x07")
    daemon.report(tab, "claim", lifecycle="working")
    inner = daemon.report(tab, "claim", source="inner", session_id="2")
    assert not inner["accepted"]
    assert inner["tab"]["ownership"]["source"] == "tool"
    assert inner["tab"]["dropped_reports"]["last"]["reason"] == "nested_claim"
    dropped = daemon.report(tab, source="inner")["tab"]["dropped_reports"]
    assert (dropped["count"], dropped["last"]["reason"]) == (2, "not_owner")

    daemon.call("tab.set_state", tab_id=tab, state="needs_input")
    assert daemon.tab(tab)["ownership"]["source"] == "manual"
    assert daemon.report(tab, "claim", source="inner")["accepted"]
    daemon.call("tab.set_state", tab_id=tab, state="none")
    assert not daemon.tab(tab)["hook_active"]


def test_a_report_emits_its_events_in_order(daemon):
    tab = daemon.open("cat")
    daemon.wait_tab("1", shell_state="at_prompt")
    events = daemon.client().subscribe()
    daemon.report(tab, "claim", lifecycle="waiting", attention="set", title="T", body="B")
    ours = (event for event in events if event["data"].get("tab_id") == tab)
    batch = [next(ours) for _ in range(5)]
    assert [event["event"] for event in batch] == [
        *("tab.state_changed", "hook_active.changed", "agent_report.changed"),
        *("tab.notification", "notification.fired"),
    ]
    assert batch[4]["data"] == {"tab_id": tab, "title": "T", "body": "B", "generation": 1}
    assert daemon.call("tab.clear_notification", tab_id=tab, generation=9) == {"cleared": False}
    assert daemon.call("tab.clear_notification", tab_id=tab, generation=1) == {"cleared": True}


def test_a_stream_resumes_without_what_was_transient(daemon):
    daemon.wait_tab("1", shell_state="at_prompt")
    session_id, start = (
        daemon.call("session.identify")["session_id"],
        daemon.call("tab.list")["revision"],
    )
    daemon.call("notification.create", tab_id="1", title="missed")
    daemon.call("project.rename", project_id="1", name="renamed")

    client = daemon.client()
    for params, code in [
        ({"from_revision": start}, "invalid-param"),
        ({"from_revision": start, "session_id": "other"}, "session-mismatch"),
        ({"from_revision": start + 999, "session_id": session_id}, "revision-ahead"),
        ({"tab_id_filter": "1"}, "invalid-param"),
    ]:
        with pytest.raises(RoostError, match=code):
            client.subscribe(**params)
    events = client.subscribe(from_revision=start, session_id=session_id)
    replayed = [next(events)["event"]]
    while replayed[-1] != "project.renamed":
        replayed.append(next(events)["event"])
    assert "tab.notification" in replayed and "notification.fired" not in replayed

    busy = daemon.client()
    for number in range(1100):
        busy.call("project.rename", project_id="1", name=str(number))
    code = daemon.refusal("events.subscribe", from_revision=start, session_id=session_id)
    assert code == "replay-expired"
    daemon.popen("roostctl", "session", "stop")
    assert list(events)[-1] == {"event": "session.stopping", "data": {"reason": "stop"}}
