"""Large requests and floods of changes take a bounded amount of memory and disk."""

import json
import sqlite3
import sys
from contextlib import closing

import pytest

from roost_protocol.limits import MAX_BODY_CHARS
from roost_protocol.weight import is_too_heavy
from roostd.daemon.store.database import RESTING_LOG_BYTES
from roostd.features.driving import keys
from roostd.system.limits import MAX_STORE_LOG_BYTES
from tests.harness import heavy
from tests.harness.machine import wait_for


@pytest.mark.parametrize("escaped", [False, True])
@pytest.mark.parametrize("unit", ["😀", '",[{:', "\\", "\x01"])
def test_the_longest_text_is_not_too_heavy(unit, escaped):
    text = unit * (MAX_BODY_CHARS // len(unit))
    assert not is_too_heavy(json.dumps({"text": text}, ensure_ascii=escaped).encode())


@pytest.mark.parametrize("before", ['"', "\\", '\\"', "\\u"])
def test_no_string_hides_the_values_after_it(before):
    assert is_too_heavy(json.dumps([before, *[[]] * 100]).encode(), limit=8000)


@pytest.mark.parametrize("extra", range(-7, 2))
def test_a_long_paste_is_followed_by_its_ends(extra):
    paste = b"\x1b[200~" + b"line\r" * keys.FOLLOWED_BYTES
    assert keys.after(keys.Draft("1"), paste).in_paste
    draft = keys.after(keys.Draft("1"), paste + b"\x1b[201~" + b"x" * (keys.FOLLOWED_BYTES + extra))
    assert draft.has_text and not draft.in_paste
    assert not keys.after(draft, b"\x03").has_text


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_large_requests_are_answered_in_bounded_memory(machine):
    machine.env.pop("ROOST_TEST_MODE", None)  # That keeps a copy of each tab's input.
    daemon = machine.start()
    tab, pid = heavy.open_sink(daemon), daemon.pid()
    rest = heavy.megabytes(pid, "VmRSS")
    for name, (line, expected) in heavy.lines(tab).items():
        code, peak = heavy.send(daemon, tab, line())
        assert code == expected and peak - rest < 100, name
    assert heavy.megabytes(pid, "VmRSS") - rest < 20


def test_a_refusal_for_weight_names_its_request(daemon):
    assert daemon.refusal("tab.open", argv=[[]] * 200_000) == "frame-too-large"


def flood(machine, tab):
    """Offer twice the limit. Returns the log's greatest size, and text of the last report."""
    client, log, sizes = machine.client(), machine.state / "state.db-wal", []
    for number in range(2 * MAX_STORE_LOG_BYTES // heavy.REPORT_BYTES):
        heavy.report(client, tab, number)
        sizes.append(log.stat().st_size)
    return max(sizes), f"{number:08}" * 2


def is_stored(machine, text):
    with closing(sqlite3.connect(machine.state / "state.db")) as database:
        return database.execute("SELECT 1 FROM records WHERE instr(value, ?)", [text]).fetchall()


@pytest.mark.slow
def test_the_stores_log_stays_in_its_limit_and_shrinks(daemon):
    greatest, last = flood(daemon, daemon.open("cat"))
    assert RESTING_LOG_BYTES < greatest <= MAX_STORE_LOG_BYTES
    wait_for(lambda: is_stored(daemon, last))
    wait_for(lambda: (daemon.state / "state.db-wal").stat().st_size <= RESTING_LOG_BYTES)


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["the reader leaves", "the daemon stops"])
def test_a_reader_that_stays_holds_up_saving_and_nothing_is_lost(daemon, ending):
    tab = daemon.open("cat")
    with closing(sqlite3.connect(daemon.state / "state.db")) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT count(*) FROM records").fetchall()
        assert flood(daemon, tab)[0] <= MAX_STORE_LOG_BYTES
        daemon.call("tab.set_title", tab_id=tab, title="the last change")
        if ending == "the daemon stops":
            daemon.stop()
        else:
            wait_for(lambda: "close the program that is reading it" in daemon.log())
    wait_for(lambda: is_stored(daemon, "the last change"))
