import pytest

from roostd.terminal.queries import QueryFilter
from roostd.terminal.screen import Screen

SPOILED = (
    b'\x1b[?1;6;45;69h\x1b[?7;25l\x1b[4h\x1b=\x1b[2;3r\x1b[3;9s\x1b[1;31m\x1b[1"q\x1b[5 q\x1b(0'
)
# Each stream, and one that the library needs no help with and that means the same.
SAME = [
    (b"a\x1b[?40h\x1b[?3h" + b"b" * 40, b"a" + b"b" * 40),
    (b"a\x1b[?40h\x1b[?3lb", b"ab"),
    (b"a\x1b[?1;040;3;2004hb", b"a\x1b[?1;2004hb"),
    (b"a\x1b[?40h\x1b[?3s\x1b[?3rb", b"ab"),
    (b"\x1b[?1040;1hx", b"\x1b[?1040h\x1b[?1hx"),
    (b"\x1b[9G\x1b[g\r\tx", b"\x1b[9G\x1b[0g\r\tx"),
    (b"[g !p \x1b[1mg", b"[g !p \x1b[01mg"),
    (b"abc" + SPOILED + b"\x1b[!pq\x1b8x\n\n\n\ny", b"abc\x1b[2;3Hq\x1b[Hx\n\n\n\ny"),
    (b"a" * 30 + b"\x1b[!pb", b"a" * 30 + b"b"),
    (b"\x1b[?1049;2004hx\x1b[!py", b"\x1b[?1049;2004hxy"),
]


def fed(*reads):
    screen = Screen(30, 5)
    for data in reads:
        screen.feed(data)
    return screen


def state(screen):
    cols = Screen.load(screen.save()).cols
    modes = [screen.mode(number) for number in (3, 6, 7, 40, 45, 69, 1040)]
    return cols, screen.cells(0, 5), screen.cursor(), screen.input_modes(), modes


@pytest.mark.parametrize(("stream", "meaning"), SAME)
def test_however_it_is_split_and_across_a_snapshot(stream, meaning):
    expected = state(fed(meaning))
    assert expected[0] == 30
    assert state(fed(*(bytes([byte]) for byte in stream))) == expected
    for cut in range(len(stream)):
        assert state(fed(stream[:cut], stream[cut:])) == expected
        loaded = Screen.load(fed(stream[:cut]).save())
        loaded.feed(stream[cut:])
        assert state(loaded) == expected


def test_an_attached_terminal_keeps_its_width_too():
    assert QueryFilter().feed(b"\x1b[?40h\x1b[?3h\x1b[?1;040;3h") == b"\x1b[?1h"
