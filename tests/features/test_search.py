"""Finding replies, how long they are kept, and forgetting them."""

import shlex
import shutil
import sqlite3
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from roost_protocol import RoostError
from roost_protocol.shapes import Turn
from roostd.daemon.store import reply_index
from roostd.daemon.store.database import Store
from roostd.daemon.store.formats import MIGRATIONS
from roostd.features.search import retention
from roostd.features.search.query import Query
from tests.features.test_resume import launch, resumed, start
from tests.harness.machine import REPOSITORY, wait_for
from tests.harness.sshd import Sshd

REPLIES = {
    "path": "Done.\n\nI changed src/auth/token_store.py:42 (see --dry-run).",
    "camel": "parseHTTPHeader is NOT called from C++",
    "accent": "Le café de Łódź, Straße",
    "cjk": "数据库连接失败了。データベースを再起動 데이터베이스를",
    "other": "the store has a token; auth is near, Ошибка",
}


@pytest.fixture(scope="module")
def find(tmp_path_factory):
    store = Store(tmp_path_factory.mktemp("search") / "state.db")
    assert store.write({("reply", key): text for key, text in REPLIES.items()}) is None
    yield lambda text: store.read(lambda it: reply_index.matching(it, Query(text).expression, 9))
    store.close()


@pytest.mark.parametrize(
    ("key", "texts"),
    [
        ("path", ["auth/token_store.py", "tokenStore", "--dry-run", "py:42", "CHANG", '"done']),
        ("camel", ["parsehttpheader", "header", "http_header", "NOT", "c++", "(call*"]),
        ("accent", ["cafe", "cafe\u0301", "lodz", "STRASSE"]),
        ("cjk", ["连接", "库", "データ", "ﾃﾞｰﾀ", "데이터베이스"]),
        ("other", ["NEAR token", "ошиб"]),
    ],
)
def test_what_finds_a_reply(find, key, texts):
    for text in texts:
        assert find(text) == [key], text
        assert Query(text).snippet(REPLIES[key]) in REPLIES[key].splitlines()


def test_every_word_is_needed_and_none_is_syntax(find):
    assert find("token auth") == ["other", "path"]
    assert find("cafe OR header") == find("words:cafe") == find("接连") == find("anged") == []
    assert Query("token_store").snippet(REPLIES["path"]).startswith("I changed")
    assert "needle" in Query("needle").snippet("hay " * 999 + "needle" + " hay" * 999)


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(text=st.text(st.sampled_from("\"'*^:(){}+-,. aB\0é語") | st.characters(), max_size=12))
def test_any_text_finds_a_reply_that_holds_it(text):
    try:
        query = Query(text)
    except RoostError:
        assert not any(it.isascii() and it.isalnum() for it in text)
        return
    with closing(sqlite3.connect(":memory:")) as database:
        for step in MIGRATIONS:
            step(database)
        reply_index.put(database, "1.1", f"before {text} after")
        assert reply_index.matching(database, query.expression, 9) == ["1.1"]


def test_the_oldest_turns_expire_by_count_size_or_age():
    count, day = retention.MAX_TURNS + 2, retention.DAY_SECONDS
    turns = [Turn("1", it, "x", "", 0, it * day, "done") for it in range(count)]
    turns.append(Turn("2", 1, "x", "", 0))

    def expired(turns, sizes, days):
        return [it.number for it in retention.expired(turns, sizes, days, 4 * day)]

    assert expired(turns, {}, 0) == [1, 0]
    assert expired(turns[:4], {"1.3": retention.MAX_STORED_REPLY_BYTES, "1.2": 1}, 0) == [2, 1, 0]
    assert expired(turns[:4], {}, 3.5) == [0]


def reply(machine, tab, text, session="s1"):
    machine.hook(tab, "UserPromptSubmit", session_id=session, prompt="a privateprompt")
    machine.hook(tab, "Stop", session_id=session, last_assistant_message=text)
    wait_for(lambda: search(machine, text.split()[0]))


def search(machine, text):
    return machine.call("replies.search", text=text, all_hosts=True)["results"]


def on_disk(machine, word):
    return [it.name for it in machine.state.rglob("*") if it.is_file() and word in it.read_bytes()]


def follow(machine, command):
    return machine.run(*shlex.split(command)).stdout


@pytest.mark.slow
def test_a_result_leads_to_its_turn_and_reopens_its_session(machine):
    (tab,) = launch(start(machine), "claude --model opus")
    machine.run("roost", "send", tab, "other words", "--wait")
    (live,) = machine.json("roost", "search", "hello")["results"]
    assert live["live"] and "resume" not in live
    session = live["session_id"]
    machine.call("tab.close", tab_id=tab)
    (closed,) = machine.json("roost", "search", "hel")["results"]
    assert follow(machine, closed["read"]) == "re: hello\n"
    shown = machine.run("roost", "search", "hello").stdout
    assert all(it in shown for it in ("re: hello", closed["read"], closed["resume"]))
    new = follow(machine, closed["resume"]).strip()
    assert resumed(machine, new)["command"] == ["claude", "--model", "opus"]
    assert machine.tab(new)["ownership"]["session_id"] == session
    assert search(machine, "hello")[0]["live"]
    assert machine.run("roost", "search", "absent", check=False).returncode == 1
    assert "give a word" in machine.run("roost", "search", "?!", check=False).stderr


@pytest.mark.slow
def test_a_session_from_before_a_clear_is_the_one_offered(daemon):
    tab = daemon.shell()
    reply(daemon, tab, "first answer")
    daemon.hook(tab, "SessionEnd", reason="clear")
    daemon.hook(tab, "SessionStart", session_id="s2", source="clear")
    reply(daemon, tab, "second answer", "s2")
    found = daemon.json("roost", "search", "answer", "--limit", "1")
    assert found["more"] and found["results"][0]["snippet"] == "second answer"
    (old,) = daemon.json("roost", "search", "first")["results"]
    assert "claude --resume s1" in daemon.run(*shlex.split(old["resume"]), check=False).stderr


@pytest.mark.slow
def test_forgotten_text_is_gone_from_the_file_the_index_and_the_log(daemon):
    closed, live, kept = daemon.shell(), daemon.shell(), daemon.shell()
    for tab, word in ((closed, "quokka"), (live, "wombat"), (kept, "numbat")):
        for number in range(2):
            reply(daemon, tab, f"{word}{number} " + f"{word} " * 2000, session=f"s{tab}")
    daemon.call("tab.close", tab_id=closed)
    assert on_disk(daemon, b"quokka") and not on_disk(daemon, b"privateprompt")
    agent = search(daemon, "quokka")[0]["agent"]
    assert daemon.json("roost", "forget", agent) == {"agents": 1, "turns": 2}
    assert not on_disk(daemon, b"uokka") and not search(daemon, "quokka")
    assert daemon.refusal("agent.resume", tab_id=agent) == "not-found"
    assert "wombat" in daemon.run("roost", "inbox").stdout
    daemon.run("roost", "forget", live)
    assert not on_disk(daemon, b"ombat") and len(search(daemon, "numbat")) == 2
    assert "wombat" not in daemon.run("roost", "inbox", "--all").stdout
    reply(daemon, live, "bilby", session=f"s{live}")
    assert search(daemon, "bilby")[0]["turn"] == 3
    assert "give --all" in daemon.run("roost", "forget", check=False).stderr
    daemon.run("roost", "forget", "--all")
    assert not on_disk(daemon, b"umbat") and not on_disk(daemon, b"ilby")
    daemon.stop()
    assert not search(daemon.start(), "numbat")


@pytest.mark.slow
def test_replies_of_release_0_1_0_are_found_until_they_expire(machine):
    machine.state.mkdir(parents=True, mode=0o700)
    shutil.copy(REPOSITORY / "tests/released/0.1.0/state.db", machine.state)
    machine.configure("resume-agents = off")
    (found,) = machine.start().json("roost", "search", "hello")["results"]
    assert follow(machine, found["read"]) == "re: hello\n"
    machine.stop()
    machine.configure("resume-agents = off\nkeep-replies-days = 0.00001")
    machine.start()
    wait_for(lambda: not search(machine, "hello"))


def test_a_hosts_replies_are_found_read_and_forgotten(daemon, new_machine):
    box = new_machine().start()
    Sshd(box).admit(daemon)
    daemon.run("roost", "host", "add", "box", "box")
    wait_for(lambda: "box:" in daemon.run("roost", "ls").stdout)
    reply(daemon, daemon.shell(), "local answer")
    reply(box, tab := box.shell(), "quokka answer")
    theirs, ours = daemon.json("roost", "search", "answer")["results"]
    assert (theirs["ref"], ours["snippet"]) == (f"box:{tab}", "local answer")
    assert follow(daemon, theirs["read"]) == "quokka answer\n"
    wait_for(lambda: on_disk(daemon, b"quokka"))  # In its copy of the host's inbox.
    box.call("tab.close", tab_id=tab)
    offered = daemon.run("roost", "resume", theirs["agent"], check=False)
    assert offered.stdout.startswith("box:") and "--resume s1" in offered.stderr
    daemon.run("roost", "forget", theirs["agent"])
    assert not on_disk(box, b"quokka")
    wait_for(lambda: not on_disk(daemon, b"quokka"))
    daemon.run("roost", "host", "disconnect", "box")
    assert "box was not searched" in daemon.run("roost", "search", "answer").stderr
