"""A subscriber gets each report of a burst, and can resume within one."""

import json
from itertools import cycle, islice

from hypothesis import given, settings
from hypothesis import strategies as st

from roostd.daemon.bus import Replay
from roostd.system import limits


@settings(derandomize=True, database=None, deadline=None, max_examples=40)
@given(st.lists(st.tuples(st.integers(1, 700), st.sampled_from([1, 100, 7000])), max_size=8))
def test_the_replay_keeps_the_newest_lines_within_its_limits(blocks):
    replay, lines = Replay(), []
    for count, width in blocks:
        block = [b"%*d\n" % (width, len(lines) + number) for number in range(count)]
        lines += block
        for line in block:
            replay.add(line)
        for wanted in (0, len(replay) // 2, len(replay)):
            assert replay.newest(wanted) == b"".join(lines[len(lines) - wanted :])
        assert len(replay.newest(len(replay))) <= limits.MAX_REPLAY_BYTES
        if sum(map(len, lines)) <= limits.MAX_REPLAY_BYTES:
            assert len(replay) == min(len(lines), limits.MAX_REPLAY_COMMITS)


def lifecycles(events, count):
    changes = (event for event in events if event["event"] == "agent_report.changed")
    return [(e["revision"], e["data"]["agent_lifecycle"]) for e in islice(changes, count)]


def test_each_report_of_a_burst_is_its_own_commit_in_order(daemon):
    tab = daemon.open("cat")
    daemon.report(tab, "claim", lifecycle="working")
    streams = [daemon.client().subscribe(), daemon.client().subscribe(all_hosts=True)]
    sent = list(islice(cycle([*["waiting", "working"] * 3, "finished", "working"]), 400))
    params = {"tab_id": tab, "source": "tool", "ownership_action": "preserve"}
    requests = (
        {"id": "1", "op": "tab.agent_report", "params": params | {"lifecycle": lifecycle}}
        for lifecycle in sent
    )
    raw = daemon.raw_socket()
    raw.sendall("".join(json.dumps(request) + "\n" for request in requests).encode())
    with raw.makefile("rb") as replies:
        answered = [json.loads(line)["result"]["tab"] for line in islice(replies, len(sent))]
    assert [shown["agent_lifecycle"] for shown in answered] == sent

    local, merged = (lifecycles(stream, len(sent)) for stream in streams)
    for seen in (local, merged):
        assert [lifecycle for _, lifecycle in seen] == sent
        assert len(dict(seen)) == len(sent)
    session_id = daemon.call("session.identify")["session_id"]
    resumed = daemon.client().subscribe(from_revision=local[202][0], session_id=session_id)
    assert lifecycles(resumed, len(sent) - 203) == local[203:]
