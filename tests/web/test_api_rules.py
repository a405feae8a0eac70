import json

import pytest
import trio

from roost_protocol import RoostError
from roostd.features.keys.rules import bytes_of
from roostd.web.api import board, markdown, once, refusals, views
from roostd.web.replies import Refusal

ALLOWED = markdown.TAGS | {"a", "pre", "code", "br", "hr"}


def elements(nodes, depth=0):
    for node in nodes:
        if not isinstance(node, str):
            yield node, depth
            yield from elements(node["children"], depth + 1)


def test_markdown_becomes_a_tree():
    def node(tag, *children, **more):
        return {"tag": tag, "children": list(children), **more}

    text = "# T\n3. `a`\n\n```py x\n<i>\n```\n![cat](https://x.test/c) <img src=x>"
    assert markdown.tree_of(text) == [
        node("h1", "T"),
        node("ol", node("li", node("code", "a")), start=3),
        node("pre", node("code", "<i>"), lang="py"),
        node("p", node("a", "cat", href="https://x.test/c"), " <img src=x>"),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "<script>alert(1)</script> <a href='https://x.test' onclick=x>a</a>",
        "[a](javascript:alert(1)) [b](JaVa&#x53;cript:x) [c](data:image/png;base64,AA) <file:///x>",
        "[a](/api/logout) [b](//x.test) ![c](blob:x) [d][e]\n\n[e]: vbscript:x",
        '```"><script>\nx\n```\n\x1b]52;c;eA==\x07 \u202e &#x202e; \ud800 \0',
        ">" * 5000 + " a",
        "*a **b " * 2000 + "b** a*" * 2000,
        "[" * 3000,
        "|a" * 300 + "\n" + "|-" * 300 + "\n" + "a\n" * 2000,
    ],
    ids=range(8),
)
def test_hostile_markdown_stays_small_and_inert(text):
    tree = markdown.tree_of(text)
    for node, depth in elements(tree):
        assert node["tag"] in ALLOWED and depth <= markdown.MAX_DEPTH + 1
        assert node.keys() == {"tag", "children"}
    sent = json.dumps(tree, ensure_ascii=False)
    assert "\u202e" not in sent and "u001b" not in sent and len(sent.encode()) < 500_000


def test_a_command_hides_nothing():
    shown = views.dialog_of({"id": "1", "text": "", "command": "ls\r\u202erm\n\tx"})
    assert shown["command"] == "ls\\r\\u202erm\n\tx"


@pytest.mark.parametrize(
    ("message", "words"),
    [
        ("~/a--b is not in a git repository; give --cwd", "~/a--b is not in a git repository."),
        ("option 2 needs text: give it with --text", "Option 2 needs text."),
        ("there is no host 'x'; see `roost host list`", "There is no host 'x'."),
        ("run `roost ls`", "That could not be done."),
    ],
)
def test_a_refusal_names_no_command(message, words):
    assert refusals.of(RoostError("failed", message)).message == words


def test_keys_are_sent_as_the_program_asked():
    assert bytes_of("up", application_arrows=True, kitty_flags=0) == b"\x1bOA"
    assert bytes_of("esc", application_arrows=False, kitty_flags=1) == b"\x1b[27u"
    assert bytes_of("enter", application_arrows=False, kitty_flags=1) == b"\r"


async def test_a_slow_reader_gets_a_snapshot_in_place_of_its_backlog():
    shown = board.Board()
    shown.take_listing({"projects": []})
    with shown.reader() as reader:
        await shown.next_for(reader)
        for number in range(total := 2 * board.MAX_QUEUED_CHANGES):
            item = {"id": str(number), "ref": "@1", "kind": "done", "text": "", "at": 0}
            shown.take_event({"host": "local", "event": "inbox.changed", "data": {"item": item}})
            shown.items()
            assert len(reader.changes) <= board.MAX_QUEUED_CHANGES
        name, snapshot = await shown.next_for(reader)
        assert (name, len(snapshot["items"])) == ("snapshot", total)


async def test_an_alert_waits_for_the_item_that_may_take_its_place(nursery, autojump_clock):
    tab = {"id": "1", "title": "", "user_titled": False, "hook_active": False}
    shown = board.Board()
    shown.take_listing({"projects": [{"id": "1", "name": "", "tabs": [tab]}]})
    nursery.start_soon(shown.keep_publishing)
    alert = {"tab_id": "1", "title": "Done", "body": "", "generation": 1}
    shown.take_event({"host": "local", "event": "notification.fired", "data": alert})
    assert not shown.items()
    await trio.sleep(1)
    assert list(shown.items()) == ["alert 1 1"]


async def test_work_that_lost_its_request_or_its_daemon_is_not_done_again(nursery, autojump_clock):
    intents, runs = once.Once(), []
    nursery.start_soon(intents.run)

    async def work(progress):
        runs.append(1)
        await trio.sleep(10)
        raise RoostError("connection", "")

    with trio.move_on_after(1):
        await intents.do("phone", "token", b"", work)
    for _ in range(2):
        with pytest.raises(Refusal) as refused:
            await intents.do("phone", "token", b"", work)
        assert (refused.value.code, runs) == ("unsure", [1])
