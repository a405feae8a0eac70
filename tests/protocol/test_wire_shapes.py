import json
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator, ValidationError
from msgspec import convert

import roost_protocol
from roost_protocol import attach
from roost_protocol.events import EVENTS
from roost_protocol.framing import LineSplitter
from roost_protocol.ops import OPS
from roost_protocol.text import one_line, plain
from tests.harness.machine import upstream

quick = settings(derandomize=True, deadline=None, max_examples=200, database=None)


def validator(op, side):
    bundle = roost_protocol.schema()
    return Draft202012Validator(bundle["ops"][op][side] | {"$defs": bundle["$defs"]})


def test_the_public_surface():
    public = {"Client", "ConnectionLost", "NotRunning", "Reporter", "RoostError", "schema"}
    assert set(roost_protocol.__all__) == public


def test_the_schema_prints_offline_and_is_strict_about_params(machine):
    bundle = json.loads(machine.run("roostctl", "schema").stdout)
    Draft202012Validator.check_schema(bundle)
    assert set(bundle["ops"]) == set(OPS)
    assert not machine.state.exists()
    report = {"tab_id": "7", "source": "craze", "ownership_action": "release"}
    validator("tab.agent_report", "params").validate(report)
    with pytest.raises(ValidationError):
        validator("tab.agent_report", "params").validate(report | {"colour": "red"})


def test_roosts_vectors_decode():
    checked = 0
    for path in upstream("ipc-vectors").glob("*.json"):
        vector = json.loads(path.read_text())
        if "op" in vector:
            convert(vector["params"], OPS[vector["op"]].params)
        elif "event" in vector:
            convert(vector["data"], EVENTS[vector["event"]])
        elif "result" in vector:
            op = max((name for name in OPS if path.name.startswith(f"{name}.")), key=len)
            convert(vector["result"], OPS[op].result)
        else:
            continue
        checked += 1
    assert checked > 20


def pieces(data, cuts):
    edges = [0, *sorted(cuts), len(data) + 100]
    return [data[start:end] for start, end in pairwise(edges)]


@quick
@given(
    st.lists(st.binary(max_size=20).filter(lambda b: b"\n" not in b)), st.lists(st.integers(0, 80))
)
def test_lines_survive_any_split(lines, cuts):
    splitter = LineSplitter(limit=10)
    stream = b"".join(line + b"\n" for line in lines)
    found = [line for piece in pieces(stream, cuts) for line in splitter.feed(piece)]
    assert found == [line if len(line) <= 10 else None for line in lines]


@quick
@given(
    st.lists(st.tuples(st.integers(0, 255), st.binary(max_size=20))), st.lists(st.integers(0, 80))
)
def test_frames_survive_any_split(frames, cuts):
    splitter = attach.FrameSplitter()
    stream = attach.MAGIC + b"".join(attach.frame(*frame) for frame in frames)
    assert [found for piece in pieces(stream, cuts) for found in splitter.feed(piece)] == frames


def test_text_loses_whatever_could_act_on_a_terminal():
    assert plain("a\x1b]0;title\x07b\x1b[31mc\x9b\u202e\r\nd") == "abc\nd"
    assert one_line("one\n  two\tthree", 11) == "one two th…"
