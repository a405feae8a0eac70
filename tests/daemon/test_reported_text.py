"""What agents say is kept whole or marked as cut, and never with control characters."""

import json
from pathlib import Path

import pytest

from roostd import brands
from roostd.brands import BRANDS, payload
from roostd.core.turns import CUT_MARK

ESCAPE = "\x1b[31m"


@pytest.mark.slow
def test_a_long_reply_is_whole_or_marked(daemon):
    tab = daemon.open("sleep", "1000")
    for unit, count, is_cut in [
        ("a", 2_000_000, True),
        ("é", 350_000, True),
        ('"\n😀', 150_000, True),
        ("a", 300_000, True),
        ("a", 250_000, False),
    ]:
        reply = unit * count
        daemon.hook(tab, "UserPromptSubmit", prompt="go")
        daemon.hook(tab, "Stop", last_assistant_message=reply)
        read = daemon.json("roost", "read", tab)
        kept = read["reply"].removesuffix(f"\n{CUT_MARK}")
        assert (read.get("reply_cut", False), kept != read["reply"]) == (is_cut, is_cut)
        assert len(kept) > 100_000 and reply.startswith(kept) and (is_cut or kept == reply)
        assert daemon.run("roost", "read", tab).stdout.endswith(f"{CUT_MARK}\n") == is_cut


@pytest.mark.parametrize("shift", range(14))
def test_the_cut_may_fall_anywhere_in_an_escape(shift):
    reply = "x" * shift + "😀\\" * 2000
    fields = {"session_id": "s", "last_assistant_message": reply, "hook_event_name": "Stop"}
    raw = json.dumps(fields).encode()
    cut = payload.decode(raw[:9000] + raw[-payload.SALVAGE_BYTES :], was_cut=True)
    heard = payload.read_hook(BRANDS["claude"], cut, "-").reply
    assert heard.endswith(CUT_MARK) and heard[:1000] == reply[:1000]


def test_the_plugins_use_the_same_mark():
    assert CUT_MARK in Path(brands.__file__).with_name("plugins").joinpath("forward.js").read_text()


@pytest.mark.slow
def test_control_characters_are_refused_or_stripped(daemon):
    tab = daemon.open("sleep", "1000")
    claim = {"tab_id": tab, "source": "tool", "ownership_action": "claim"}
    for bad in (ESCAPE, "\n", "\x00", "\x9b"):
        for given in ({"source": bad}, {"session_id": bad}, {"metadata": {bad: "v"}}):
            assert daemon.refusal("tab.agent_report", **claim | given) == "invalid-param"
    text = f"a{ESCAPE}b"
    owner = daemon.report(tab, "claim", session_id="é", detail=text, metadata={"k": text})
    assert (owner["tab"]["ownership"]["detail"], owner["tab"]["ownership"]["metadata"]) == (
        "ab",
        {"k": "ab"},
    )
    assert not daemon.report(tab, session_id="e\u0301")["accepted"]
    daemon.hook(tab, "SessionStart", session_id=text)
    assert daemon.tab(tab)["ownership"]["source"] == "tool"
    daemon.hook(tab, "UserPromptSubmit", cwd=text, transcript_path=text, prompt="go")
    daemon.hook(tab, "Stop", last_assistant_message=text)
    assert daemon.json("roost", "read", tab)["reply"] == "ab"
    assert "u001b" not in json.dumps([daemon.tabs(), daemon.call("agent.list")])
