"""Which match counts, on screens of every layout."""

import pytest

from roostd.brands import saved_screen
from roostd.brands.screen import TOO_SLOW, Rule, read_screen

RULES = [
    Rule("approve", "waiting", (r"Run this\?", r"\[y\] yes")),
    Rule("busy", "working", ("esc to stop",)),
    Rule("prompt", "ready", (r"^> ?$",)),
]
DIALOG = "Run this?\n[y] yes\n"


@pytest.mark.parametrize(
    ("screen", "expected"),
    [
        (f"> go\n{DIALOG}", "approve"),
        (f"esc to stop\n{DIALOG}", "approve"),
        (f"{DIALOG}───\nmodel: m\n", "approve"),
        (f"{DIALOG}> ", "prompt"),
        (f"{DIALOG}esc to stop", "busy"),
        (DIALOG + "more of a reply\n" * 7, None),
        ("Run this?\n" + "more\n" * 15 + "[y] yes", None),
        ("esc to stop\n> ", "busy"),
        ("@cursor 3 2\nesc to stop\na list of steps\n───\n>\n───\nmodel: m", "busy"),
        ("esc to stop\nthe reply\n> ", "prompt"),
        ("esc to stop\nthe reply\n> half a line", None),
        (f"{DIALOG}ran it\n> half a line", None),
        ("esc to stop\nthe reply\n> next\nesc to stop", "busy"),
        (">\none\ntwo\nthree", None),
        ("@cursor 3 0 hidden\n>\none\ntwo\nthree", "prompt"),
        ("", None),
    ],
)
def test_the_rule_that_counts(screen, expected):
    best = read_screen(RULES, *saved_screen.parse(screen)).best()
    assert (best and best.rule.id) == expected


@pytest.mark.parametrize("pattern", ["^frob>", "^frob> .*"])
@pytest.mark.parametrize(
    ("screen", "is_ready"),
    [
        ("frob> go\nthe reply\nfrob> half a line", True),
        ("@cursor 0 8\nfrob> go\nmodel: m", True),
        ("frob> go\nA question that no rule knows: ", False),
        ("frob> go\nthe first row of a slow reply", False),
        ("@cursor 1 0\nfrob> go\n\n", False),
    ],
)
def test_a_prompt_that_was_submitted_is_not_ready(pattern, screen, is_ready):
    rules = [Rule("prompt", "ready", (pattern,))]
    assert read_screen(rules, *saved_screen.parse(screen)).is_ready == is_ready


@pytest.mark.parametrize(
    ("region", "matches"), [("title", "in-title"), ("cursor-line", "first"), ("screen", "last")]
)
def test_a_rule_reads_only_its_region(region, matches):
    view, title = saved_screen.parse("@title in-title\n@cursor 0 0\nfirst\nlast")
    rules = [Rule("own", "working", (matches,), (), region)]
    others = [Rule("other", "working", ("in-title" if region != "title" else "last",), (), region)]
    assert [not it.miss for it in read_screen(rules + others, view, title).findings] == [
        True,
        False,
    ]


def test_a_pattern_that_would_run_for_ever_gives_up():
    rule = Rule("slow", "working", (r"(a|aa)+\1(a|aa)+$",))
    (finding,) = read_screen([rule], *saved_screen.parse("a" * 200 + "b")).findings
    assert finding.miss == TOO_SLOW
