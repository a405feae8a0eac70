import base64
import random
import tracemalloc

import pytest

from roostd.terminal import osc
from roostd.terminal.osc import (
    Clipboard,
    Directory,
    Mark,
    Notice,
    OscScanner,
    ProgramStatus,
    Title,
    parse,
)


def scan(pieces):
    scanner, offset, found = OscScanner(), 0, []
    for piece in pieces:
        found += [(offset + end, body) for end, body in scanner.feed(piece)]
        offset += len(piece)
    return found


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (b"a\x1b]0;hi\x07b", [(8, b"0;hi")]),
        (b"\x1b]133;C\x1b\\\x1b]7;x\x07", [(9, b"133;C"), (15, b"7;x")]),
        (b"\x1b\x1b]2;\xc5\x9c\x07", [(8, b"2;\xc5\x9c")]),
        (b"\x1b]0;lost\x1b]2;t\x07", [(14, b"2;t")]),
        (b"\x1b]0;a\x18\x07\x1b]0;b\x1a\x07\x1b]0;c\x1b[m\x07", []),
        (b"\x1b]8;;link\x07\x1b]1337;x\x07\x1b]\x07]0;x\x07", []),
    ],
)
def test_scanning_whole_and_byte_by_byte(data, expected):
    assert scan([data]) == expected
    assert scan(bytes([byte]) for byte in data) == expected


def test_any_split_finds_the_same():
    rng = random.Random(1)
    atoms = [b"\x1b]", b"\x1b]0;", b"\x1b]133;", b"\x1b", b"\\", b"\x07", b"\x18", b"x", b"]"]
    data = b"".join(rng.choices(atoms, k=20_000))
    cuts = sorted(rng.choices(range(len(data)), k=8000))
    whole = scan([data])
    assert len(whole) > 500
    assert scan(data[a:b] for a, b in zip([0, *cuts], [*cuts, None], strict=True)) == whole


def test_the_longest_body_is_kept_and_a_longer_one_is_not():
    body = b"9;".ljust(osc.MAX_BODY_BYTES, b"x")
    assert [found for _, found in scan([b"\x1b]", body, b"\x07"])] == [body]
    assert scan([b"\x1b]", body, b"x\x07"]) == []


def test_an_endless_body_is_not_kept():
    scanner = OscScanner()
    scanner.feed(b"\x1b]0;")
    tracemalloc.start()
    for _ in range(128):
        scanner.feed(b"x" * 65536)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 3 * osc.MAX_BODY_BYTES
    assert scanner.feed(b"\x07\x1b]2;t\x07") == [(7, b"2;t")]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (b"133;D;127", Mark("D;127")),
        (b"0;a;b\xff", Title("a;b\ufffd")),
        (b"2;", Title("")),
        (b"2", None),
        (b"7;file://host/a%20b/%C3%A9", Directory("/a b/é")),
        (b"7;kitty-shell-cwd:///a?b#c", Directory("/a?b#c")),
        (b"7;file://host", None),
        (b"7;http://host/a", None),
        (b"7;file:///a%00", None),
        (b"9;done; really", Notice("done; really", "")),
        (b"9;13", Notice("13", "")),
        (b"9;4 tests failed", Notice("4 tests failed", "")),
        (b"9;4;1;50", None),
        (b"9;12", None),
        (b"777;notify;title;a;b", Notice("title", "a;b")),
        (b"777;notify;title", Notice("title", "")),
        (b"777;precmd", None),
        (b"52;c;aGk=", Clipboard("system", b"hi")),
        (b"52;;aGk", Clipboard("system", b"hi")),
        (b"52;p;aGk=", Clipboard("selection", b"hi")),
        (b"52;c;?", None),
        (b"52;c;a*k=", None),
        (b"7501;state=working", ProgramStatus("state=working")),
    ],
)
def test_parse(body, expected):
    assert parse(body) == expected


@pytest.mark.parametrize(
    ("make", "limit"),
    [
        (lambda size: b"7;file://" + b"/" * size, osc.MAX_PATH_CHARS),
        (lambda size: b"7501;" + b"x" * size, osc.MAX_PROGRAM_STATUS_BYTES),
    ],
)
def test_limits(make, limit):
    assert parse(make(limit)) is not None
    assert parse(make(limit + 1)) is None


@pytest.mark.parametrize("encode", [base64.b64encode, base64.encodebytes])
def test_a_copy_past_the_limit_is_reported(encode):
    def copy(size):
        ((_, body),) = scan([b"\x1b]5", b"2;c;", encode(b"x" * size), b"\x07"])
        return parse(body)

    limit = osc.MAX_CLIPBOARD_BYTES
    assert len(copy(limit).data) == limit
    assert copy(limit + 1) == copy(2 * limit) == osc.TOO_LARGE
