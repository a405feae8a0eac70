import random
import re

import pytest

from roostd.system.limits import SCROLLBACK_ROWS
from roostd.terminal.ghostty import Cell, Style, Terminal
from roostd.terminal.screen import Screen
from tests.terminal.programs import Program, clean_environment, find

TEXT = [
    "a",
    "word ",
    "a longer run of text",
    "界",
    "é",
    "e\u0301",
    "🙂",
    "\r\n",
    "\r\n",
    "\t",
    "\b",
]
STYLES = ["0", "0", "1", "2;3", "4", "4:3;58;5;9", "7", "9;53", "31", "94", "42", "48;2;1;2;3"]
EDITS = ["K", "1K", "2K", "J", "3X", "2P", "2@", "L", "M", "S", "T", "A", "B", "4C", "99C", "2D"]
SETTINGS = ["?1h", "?25l", "?25h", "?2004h", "?1002h", "?1006h", "?7l", "?7h", "4h", "4l", ">4;2m"]
SETTINGS += ["=5;1u", "5 q", "2 q", "0 q", "2;4r", "r", "?1049h", "?1049l", "g"]
OTHERS = ["7", "8", "M", "H", "(0lqk\x1b(B", "]8;;http://a/\x1b\\", "]8;;\x1b\\"]


def random_output(rng, length):
    makers = [
        lambda: rng.choice(TEXT),
        lambda: f"\x1b[{rng.choice(STYLES)}m",
        lambda: f"\x1b[{rng.choice(EDITS)}",
        lambda: f"\x1b[{rng.randint(1, 6)};{rng.randint(1, 12)}H",
        lambda: f"\x1b[{rng.choice(SETTINGS)}",
        lambda: f"\x1b{rng.choice(OTHERS)}",
    ]
    return "".join(make() for make in rng.choices(makers, [12, 3, 2, 1, 2, 1], k=length)).encode()


def looks(cell):
    """A space and an erased cell look alike, and so does the filler beside a wide character."""
    if cell.width == 0:
        return Cell("", 1, Style(), "")
    if cell.text == "" or cell == Cell(" ", 1, Style(background=cell.style.background), ""):
        return Cell("", 1, Style(background=cell.style.background), "")
    return cell


def state(screen):
    terminal = Terminal.decode(screen.save())
    blank, rows = Cell("", 1, Style(), ""), []
    for cells, wrapped in terminal.rows(0, terminal.number("TOTAL_ROWS", "size_t")):
        rows.append([[*map(looks, cells)] + [blank] * (screen.cols - len(cells)), wrapped])
    rows[-1][1] = False  # With nothing below it, the last row cannot be made to wrap.
    return {
        "rows": rows,
        "dump": screen.dump(SCROLLBACK_ROWS),
        "pending wrap": terminal.flag("CURSOR_PENDING_WRAP"),
        "shape": terminal.cursor_shape(),
        "unfinished": terminal.continuation(),
        "modes": terminal.state_as_vt("modes", "tabstops"),
        "pen": terminal.state_as_vt("style", "hyperlink"),
        "charsets": re.sub(rb"\x1b[()*+]B", b"", terminal.state_as_vt("charsets")),
        "region": terminal.state_as_vt("scrolling_region"),
        "keyboard": terminal.state_as_vt("keyboard", "kitty_keyboard"),
    }


def attach(screen):
    replies = []
    receiver = Screen(screen.cols, screen.rows, replies.append)
    receiver.feed(screen.repaint())
    assert replies == []
    return receiver


def assert_round_trip(screen, *later):
    receiver = attach(screen)
    assert state(receiver) == state(screen)
    for data in later:
        screen.feed(data)
        receiver.feed(data)
        assert state(receiver) == state(screen)


@pytest.mark.parametrize("seed", range(10))
def test_random_output_cut_anywhere(seed):
    rng = random.Random(seed)
    for _ in range(15):
        data = random_output(rng, 120)
        cut = rng.randrange(len(data))
        screen = Screen(12, 6)
        screen.feed(data[:cut])
        assert_round_trip(screen, data[cut : cut + 8], b"\x1b[?1049l", b"\x1b8x")


@pytest.mark.parametrize(
    "output",
    [
        "\x1b[44m\x1b[2J\x1b[mbackground only",
        "\x1b[4;41ma\x1b[3Cb",
        "12345678901界",
        "1234567890界",
        "\x1b[2;5r\x1b[?6h\x1b[2;3H",
        "\x1b[?69h\x1b[3;6s\x1b[2;5r\x1b[?6habc",
        "\x1b(0lq\x1b7\x1b(Bk\x1b)0\x0e",
        "\x1b[?2027h👨\u200d👩\u200d👧x",
        "under\x1b7\x1b[?47hover",
        "\x1b[>1uunder\x1b[?1049h\x1b[>8uover",
    ],
)
def test_awkward_states(output):
    screen = Screen(12, 6)
    screen.feed(output.encode())
    assert_round_trip(screen, b"next", b"\x1b[?47l\x1b[?1049l")


def test_a_full_history_of_many_styles():
    screen = Screen(200, 30)
    screen.feed(b"".join(b"\x1b[38;5;%dm%d\r\n" % (n % 251, n) for n in range(2500)))
    screen.compress()
    receiver = attach(screen)
    assert receiver.dump(SCROLLBACK_ROWS) == screen.dump(SCROLLBACK_ROWS)
    assert b"\x1b[0;38;5;%dm600\x1b" % (600 % 251) in screen.repaint()
    assert b"\x1b[0;38;5;%dm2400\x1b" % (2400 % 251) in screen.repaint()


def test_the_receiver_keeps_its_colours_and_cursor_and_is_not_frozen():
    screen = Screen(12, 6)
    screen.feed(b"\x1b]4;1;#123456\x07\x1b]11;#654321\x07\x1b[?2026;2048h\x1b[31mx")
    painted = screen.repaint()
    assert b"x" in painted
    for unwanted in (b"\x1b]", b"2026", b"2048", b" q"):
        assert unwanted not in painted


@pytest.mark.parametrize(
    ("command", "keys"),
    [("vim -u NONE -i NONE -n -N", b":set number cursorline\r200G"), ("less -N", b"200g")],
)
def test_attaching_to_a_real_program(command, keys, tmp_path):
    name, arguments = command.split(" ", 1)
    (tmp_path / "file").write_text("".join(f"line {n} {'界x' * (n % 40)}\n" for n in range(1, 300)))
    script = f'seq 40; "$0" {arguments} file; echo after'
    with Program(["/bin/sh", "-c", script, find(name)], clean_environment(tmp_path)) as program:
        program.wait_until(lambda: "line 5 " in program.text())
        program.type(keys)
        program.wait_until(lambda: "200 line 200" in program.text())
        receiver, seen = attach(program.screen), len(program.output)
        assert state(receiver) == state(program.screen)

        program.type(b":q\r")
        program.wait_for_exit()
        receiver.feed(program.output[seen:])
        assert state(receiver) == state(program.screen)
        assert "39\n40\nafter" in program.text()
