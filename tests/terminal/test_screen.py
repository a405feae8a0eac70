import random

import pytest

from roostd import __version__
from roostd.system.limits import SCROLLBACK_ROWS
from roostd.terminal.ghostty import MAX_CONTINUATION_BYTES
from roostd.terminal.screen import Screen


def numbered(start, stop):
    return b"".join(b"%d\r\n" % number for number in range(start, stop))


def test_dump():
    screen = Screen(6, 4)
    screen.feed("old\r\n\r\n\r\nabcde界  \r\n\x1b[?25l".encode())
    dump = screen.dump(10)
    assert dump.rows_text == ["", "abcde", "界", ""]
    assert (dump.scrollback_rows, dump.scrollback_text) == (2, ["old", ""])
    assert (dump.cursor.row, dump.cursor.col, dump.cursor.visible) == (3, 0, False)
    assert screen.dump(1).scrollback_text == [""]
    assert screen.dump(None).scrollback_text is None


def test_dump_resolved():
    screen = Screen(4, 2)
    screen.set_colors("#aaaaaa", "#000011")
    screen.feed(b"\x1b]4;1;#ff0000\x07a\x1b[1;3;31mb\x1b[0;7mc\r\n\x1b[0;48;2;1;2;3m\x1b[X")
    assert [
        (c.row, c.col, c.text, c.fg, c.bg, c.has_explicit_bg, c.bold, c.italic, c.inverse)
        for c in screen.dump_resolved().cells
    ] == [
        (0, 0, "a", "#aaaaaa", "#000011", False, False, False, False),
        (0, 1, "b", "#ff0000", "#000011", False, True, True, False),
        (0, 2, "c", "#000011", "#aaaaaa", True, False, False, True),
        (1, 0, " ", "#aaaaaa", "#010203", True, False, False, False),
    ]


@pytest.mark.parametrize("cols", [6, 80, 200, 1000])
def test_history_is_kept_at_any_width_and_bounded(cols):
    screen = Screen(40, 24, scrollback=2000)
    screen.resize(cols, 50)
    screen.feed(numbered(0, 2100))
    for stop in range(2200, 6000, 100):  # Pages are freed whole, so the amount kept goes in waves.
        screen.feed(numbered(stop - 100, stop))
        assert screen.dump().scrollback_rows == 2000
    screen.compress()
    assert screen.dump(10_000).scrollback_text == [str(n) for n in range(3851, 5851)]
    screen.feed(b"x\r\n" * 50_000)
    size = len(screen.save())
    screen.feed(b"x\r\n" * 100_000)
    assert len(screen.save()) < 2 * size


def test_history_survives_resizing():
    screen = Screen(20, 10)
    screen.feed(numbered(0, 11_000))
    before = screen.dump(SCROLLBACK_ROWS).scrollback_text
    for cols in (1000, 10):
        screen.resize(cols, 10)
        assert screen.dump(SCROLLBACK_ROWS).scrollback_text == before


@pytest.mark.parametrize(
    ("query", "answer"),
    [
        ("ab\x1b[6n", "\x1b[1;3R"),
        ("\x1b[?2004h\x1b[?2004$p", "\x1b[?2004;1$y"),
        ("\x1b[>5u\x1b[?u", "\x1b[?5u"),
        ("\x1b[>q", f"\x1bP>|roostd {__version__}\x1b\\"),
        ("\x1b[18t", "\x1b[8;24;80t"),
        ("\x1b]11;?\x07", "\x1b]11;rgb:1e1e/1e1e/1e1e\x07"),
        ("\x1b[?996n", "\x1b[?997;1n"),
        ("\x1b]11;#ffffff\x07\x1b[?996n", "\x1b[?997;2n"),
        ("\x1b]2;title\x07\x1b[21t", ""),
        ("\x1b]52;c;aGk=\x07\x1b]52;c;?\x07", ""),
        ("\x1b_Gi=1,a=q,s=1,v=1,f=24;AAAA\x1b\\", ""),
        ("\x1bc\x1b[?1049h\x1b_Gi=1,a=q,s=1,v=1,f=24;AAAA\x1b\\", ""),
    ],
)
def test_answers_when_new_and_when_loaded(query, answer):
    replies = []
    Screen(80, 24, replies.append).feed(query.encode())
    loaded = Screen.load(Screen(80, 24).save())
    loaded.connect(replies.append, None, scrollback=100)
    loaded.feed(query.encode())
    assert b"".join(replies).decode() == answer * 2


def test_bells_but_not_terminators_ring():
    bells = []
    Screen(80, 24, on_bell=lambda: bells.append(1)).feed(b"\x07\x1b]0;t\x07")
    assert bells == [1]


def test_a_callbacks_exception_reaches_the_caller_once():
    screen = Screen(80, 24, lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        screen.feed(b"\x1b[c")
    screen.feed(b"fine")


def test_modes():
    screen = Screen(80, 24)
    screen.feed(b"\x1b[?2004h")
    assert [screen.mode(n) for n in (2004, 1049, 4242, 100_000)] == [True, False, False, False]


def test_mistakes_raise():
    screen = Screen(80, 24)
    with pytest.raises(ValueError, match="rrggbb"):
        screen.set_colors("red", "#000000")
    screen.close()
    screen.close()
    with pytest.raises(ValueError, match="closed"):
        screen.feed(b"x")


def test_saving_and_loading_between_any_two_bytes():
    data = "one\r\n\x1b[1;32m界\x1b]8;;http://a\x1b\\b\x1b[?1049hé\x1b[?1049l!".encode()
    steady, reloaded = Screen(8, 2), Screen(8, 2)
    steady.feed(data)
    for byte in data:
        reloaded.feed(bytes([byte]))
        reloaded = Screen.load(reloaded.save())
    assert reloaded.dump_resolved() == steady.dump_resolved()
    assert reloaded.repaint() == steady.repaint()


def test_a_sequence_too_long_to_save_is_swallowed():
    screen = Screen(20, 2)
    screen.feed(b"a\x1b]1337;" + b"x" * (MAX_CONTINUATION_BYTES + 1))
    receiver = Screen(20, 2)
    receiver.feed(screen.repaint())
    for each in (Screen.load(screen.save()), receiver, screen):
        each.feed(b"xxx\x07b")
        assert each.dump().rows_text == ["ab", ""]


@pytest.mark.parametrize("widths", [[4], [4, 9]])
@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("\x1b[?1049habc界\r\n>", ["abc", ">!", ""]),
        ("$\x1b[?1049h\rabc界\x1b[?1049l", ["$!", "", ""]),
        ("\x1b[?7labc界\x1b[H", ["!bc", "界", ""]),
    ],
)
def test_saving_after_narrowing_through_a_wide_character(output, expected, widths):
    screen = Screen(8, 3)
    screen.feed(output.encode() + b"\x1b[3")
    for cols in widths:
        screen.resize(cols, 3)
    for each in (Screen.load(screen.save()), screen):
        each.feed(b"1m!")
        assert "".join(each.dump().rows_text) == "".join(expected)


def test_damaged_saves_are_refused():
    screen = Screen(20, 5)
    screen.feed(numbered(0, 50))
    saved, rng = screen.save(), random.Random(1)
    for at in [0, *rng.sample(range(len(saved)), 40)]:
        for damaged in (saved[:at], saved[:at] + bytes([saved[at] ^ 0x55]) + saved[at + 1 :]):
            with pytest.raises(ValueError, match="damaged"):
                Screen.load(damaged)
