import random

import pytest

from roostd.terminal.queries import MAX_HELD_BYTES, QueryFilter
from roostd.terminal.screen import Screen

ANSWERED = [
    b"\x1b" + query
    for query in (
        *b"[c [0c [>c [=c Z [5n [6n [?996n [?998n [?2026$p [4$p [?u [>q [>0q".split(),
        *b"[14t [16t [18t [?2048h [?2033h ]4;1;?\x07 ]10;?\x1b\\ ]11;?\x07 ]12;?\x07".split(),
        *b"]21;foreground=?\x07 P$qm\x1b\\ P+q436f\x1b\\ ]5522;type=read;Lg==\x07".split(),
        b"]72;t=q\x1b\\",
    )
]
UNANSWERED = [b"\x1b]52;c;?\x07", b"\x1b]52;;?\x1b\\", b"\x1b]7501;?\x1b\\", b"\x1b[21t"]
ORDINARY = [
    *"text é\r\n [c \x1b[1;31m \x1b[?1049h \x1b[?2048l \x1b[u \x1b[>1u \x1b[!p".encode().split(
        b" "
    ),
    *b"\x1b[22;0t \x1bc \x1b]0;what?\x07 \x1b]52;c;aGk=\x07 \x1b]11;#102030\x1b\\".split(),
    b"\x1b[5 q",
    b"\x1b]7501;state=idle\x07",
    b"\x1b]8;;http://a/?b\x1b\\",
]


def filtered(data, size):
    query_filter = QueryFilter()
    return b"".join(query_filter.feed(data[at : at + size]) for at in range(0, len(data), size))


@pytest.mark.parametrize("query", ANSWERED)
def test_what_the_screen_answers_is_removed(query):
    replies = []
    Screen(80, 24, replies.append).feed(query)
    assert replies
    assert filtered(b"a" + query + b"b", 1) == b"ab"


@pytest.mark.parametrize("size", [1, 2, 3, 7, 64, 100_000])
def test_only_queries_are_removed_however_the_stream_is_split(size):
    parts = random.Random(size).choices(ANSWERED + UNANSWERED + ORDINARY, k=1500)
    assert filtered(b"".join(parts), size) == b"".join(p for p in parts if p in ORDINARY)


@pytest.mark.parametrize("size", [1, 100])
@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (b"\x1b[?1004;2048;2004h", b"\x1b[?1004;2004h"),
        (b"\x1b]4;1;?;2;red\x07", b"\x1b]4;2;red\x07"),
        (b"\x1b]10;?;blue\x1b\\", b"\x1b]11;blue\x1b\\"),
        (b"\x1b]52;c;?\x1b[mx", b"\x1b[mx"),
    ],
)
def test_the_rest_of_a_mixed_sequence_stays(data, expected, size):
    assert filtered(data, size) == expected


@pytest.mark.parametrize("size", [1000, 100_000])
def test_long_strings(size):
    filler = b"A" * (3 * MAX_HELD_BYTES)
    assert filtered(b"a\x1b]52;c;?" + filler + b"\x1b\\b", size) == b"ab"
    unfinished_copy = b"\x1b]52;c;" + filler
    assert filtered(unfinished_copy, size) == unfinished_copy
