"""Fuzz the parsers. For a long run with a random seed, set ROOST_FUZZ_EXAMPLES."""

import json
import os
from contextlib import suppress
from itertools import pairwise

import msgspec
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from roost_protocol import RoostError, attach
from roost_protocol.framing import LineSplitter
from roost_protocol.limits import MAX_NAME_CHARS
from roost_protocol.text import one_line, plain
from roostd.brands import BRANDS, payload
from roostd.system import config
from roostd.terminal import osc, program_status
from roostd.wiring import jsonedit, jsontree
from tests.brands.test_adapters import RECORDINGS, lines
from tests.core.bench import Bench

EXAMPLES = os.environ.get("ROOST_FUZZ_EXAMPLES")
fuzz = settings(
    max_examples=int(EXAMPLES or 60),
    derandomize=not EXAMPLES,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)


def text_of(*tokens):
    return st.lists(st.sampled_from(tokens) | st.text(max_size=2), max_size=30).map("".join)


def bytes_of(*tokens):
    return st.lists(st.sampled_from(tokens) | st.binary(max_size=3), max_size=30).map(b"".join)


def pieces(data, cuts):
    edges = sorted({0, len(data), *(cut % (len(data) + 1) for cut in cuts)})
    return [(start, data[start:end]) for start, end in pairwise(edges)]


CUTS = st.lists(st.integers(0, 500), max_size=20)
KEYS = st.sampled_from(["hooks", "Stop", "a"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-9, 9) | text_of("\x1b[2J", "\n", "\0", "x" * 300),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=5,
)


@fuzz
@given(bytes_of(b"\n", b"\r\n", b"12345678"), CUTS)
def test_lines_do_not_depend_on_how_they_are_split(data, cuts):
    limit, found = 10, []
    splitter = LineSplitter(limit)
    for _, piece in pieces(data + b"\n", cuts):
        found += splitter.feed(piece)
        assert splitter.buffered <= limit
    assert found == [line if len(line) <= limit else None for line in data.split(b"\n")]


@fuzz
@given(st.booleans(), st.lists(st.tuples(st.integers(0, 255), st.binary(max_size=90))), CUTS)
def test_attach_frames_survive_any_split(magic, frames, cuts):
    data = attach.MAGIC * magic + b"".join(attach.frame(*frame) for frame in frames)
    splitter = attach.FrameSplitter()
    assert [frame for _, piece in pieces(data, cuts) for frame in splitter.feed(piece)] == frames


@fuzz
@given(bytes_of(attach.MAGIC, b"ROOST", b"\0\0\0", b"\x01", attach.frame(attach.INPUT, b"x")), CUTS)
def test_attach_noise_yields_only_frames_that_were_sent(data, cuts):
    splitter, found = attach.FrameSplitter(), []
    try:
        for _, piece in pieces(data, cuts):
            found += splitter.feed(piece)
    except RoostError as error:
        assert error.code == "frame-too-large"
    assert data.removeprefix(attach.MAGIC).startswith(b"".join(attach.frame(*f) for f in found))


OSC_OPENINGS = (b"0;", b"7;file://h/", b"9;", b"52;c;", b"133;", b"777;notify;", b"7501;")


@fuzz
@given(bytes_of(*(b"\x1b]" + o for o in OSC_OPENINGS), b"\x1b", b"]", b"\\", b"\a", b"\x18"), CUTS)
def test_oscs_do_not_depend_on_how_they_are_split(data, cuts):
    scanner = osc.OscScanner()
    found = [(at + end, b) for at, piece in pieces(data, cuts) for end, b in scanner.feed(piece)]
    assert found == osc.OscScanner().feed(data)
    for end, body in found:
        assert data[:end].endswith((b"\x1b]" + body + b"\a", b"\x1b]" + body + b"\x1b\\"))


@fuzz
@given(st.sampled_from(OSC_OPENINGS), bytes_of(b";", b"%00", b"%ff", b"%", b"=", b"QUJD", b"\xed"))
def test_any_osc_can_go_on_the_wire(opening, rest):
    meaning = osc.parse(opening + rest)
    msgspec.json.encode(meaning)
    assert not isinstance(meaning, osc.Directory) or "\0" not in meaning.path


STATES = st.sampled_from(["working", "blocked", "done", "error", "idle", "clear", ""])
STATUS_BODIES = st.builds(
    "state={}{}".format,
    STATES,
    text_of(":app=claude-code", ":app=", ":id=a", "/", ":kind=", ":msg=", ":title=", "QUJD", "G1s"),
)


@fuzz
@given(st.lists(STATUS_BODIES, max_size=8))
def test_program_statuses_reach_the_core_as_plain_text(bodies):
    bench = Bench()
    for body in bodies:
        if record := program_status.parse(body):
            shown = record.message + record.source + record.id
            assert plain(shown) == shown
        bench.osc(body)
        bench.advance_to(bench.now + 1)
    assert_sound(bench)


@fuzz
@given(text_of("\x1b", "[", "]", "m", "\a", "\x9b", "\n", "\u202e", "\ud800"), st.integers(1, 40))
def test_cleaned_text_cannot_act_on_a_terminal(text, limit):
    line = one_line(text, limit)
    assert len(line) <= limit and not set(line) & set("\x1b\a\x9b\n\r\t\u202e\ud800")


GAPS = st.sampled_from(["", "", " ", "  ", "\t", "\n", "\n  ", "\r\n", "// c\n", "/* , */"])


@st.composite
def json_with_comments(draw, depth=0):
    opener = draw(st.sampled_from(["{", "{", "[", "1", '"//"'][: 5 if depth else 1]))
    if opener not in "{[":
        return opener
    items = []
    for key in draw(st.lists(KEYS, unique=True, max_size=3 - depth)):
        label = f'"{key}"{draw(GAPS)}:' if opener == "{" else ""
        items.append(draw(GAPS) + label + draw(json_with_comments(depth + 1)) + draw(GAPS))
    comma = "," if items and draw(st.booleans()) else ""
    return opener + ",".join(items) + comma + draw(GAPS) + {"{": "}", "[": "]"}[opener]


@fuzz
@given(GAPS, json_with_comments() | st.just(""), GAPS, st.lists(KEYS, min_size=1, max_size=3))
def test_removing_what_was_added_to_json_gives_back_its_bytes(before, root, after, keys):
    text, path = before + root + after, tuple(keys)
    try:
        edited = jsonedit.append(text, path, {"command": "ours"})
    except jsontree.Malformed as error:
        assert "wrong shape" in str(error)
        return
    values = jsontree.find(edited, path).value()
    assert values[-1] == {"command": "ours"}
    assert jsonedit.remove(edited, (*path, len(values) - 1)) == text


@fuzz
@given(text_of(*'{}[],:"\\\n', '"a"', "1", "-", "e9", ".", "null", "//", "/*", "*/", "\\ud800"))
def test_json_noise_is_malformed_or_read_as_python_reads_it(text):
    try:
        expected = json.loads(text, parse_int=float, parse_constant=int)
    except ValueError:
        with suppress(jsontree.Malformed):
            assert jsontree.find(jsonedit.append(text, ("a",), 1), ("a",)).value()[-1] == 1
    else:
        assert jsontree.parse(text).value() == expected


CONFIG_TEXT = text_of("key = ", "KEY=", "other = ", *"\n\r\"'\\# \t=", "\r\n", " #", config.BOM)


@fuzz
@given(CONFIG_TEXT, CONFIG_TEXT)
def test_setting_one_config_key_changes_no_other(text, value):
    before = config.parse(text).values
    try:
        edited = config.with_value(text, "key", value)
    except ValueError:
        assert not value.isalnum()
    else:
        assert config.parse(edited).values == before | {"key": value}


RUNS = {
    path: steps
    for path in sorted(RECORDINGS.glob("*/*.jsonl"))
    if (steps := [step for step in lines(path) if isinstance(step.get("payload"), dict)])
}
INDEX = st.integers(0, 999)
MUTATIONS = st.lists(
    st.tuples(st.sampled_from(["set", "drop", "repeat", "cut"]), INDEX, INDEX, VALUES), max_size=12
)


def places(value):
    """Every (container, key) inside a JSON value."""
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


def mutated(steps, mutations):
    raws = [json.dumps(step["payload"]).encode() for step in steps]
    for kind, which, where, value in mutations:
        at = which % len(raws)
        if kind == "repeat":
            raws.insert(where % len(raws), raws[at])
        elif kind == "cut":
            raws[at] = raws[at][:where]
        elif found := list(places(fields := payload.decode(raws[at]))):
            container, key = found[where % len(found)]
            container[key] = value
            if kind == "drop":
                del container[key]
            raws[at] = json.dumps(fields).encode()
    return raws


def assert_sound(bench):
    msgspec.json.encode([bench.wire, bench.turns(), bench.workspace.changes.events])
    assert None not in bench.outcomes()[:-1], "only the newest turn may be open"
    assert all(plain(alert) == alert for alert in bench.alerts)
    if owner := bench.wire.ownership:
        assert len(owner.session_id) <= MAX_NAME_CHARS


@pytest.mark.parametrize("agent", [it.name for it in BRANDS.values() if it.payload.events])
@fuzz
@given(INDEX, MUTATIONS)
def test_mutated_recordings_leave_the_core_sound(agent, which, mutations):
    # An agent with no recordings of its own gets everyone else's.
    paths = [path for path in RUNS if path.parent.name.startswith(agent)] or list(RUNS)
    bench = Bench()
    for raw in mutated(RUNS[paths[which % len(paths)]], mutations):
        if fields := payload.decode(raw, was_cut=True):
            bench.hook(agent, fields)
        bench.advance_to(bench.now + 0.3)
    assert_sound(bench)
