import base64
import time
from datetime import UTC, datetime

import pytest

from roost_protocol.times import reset_of
from roostd.brands import BRANDS
from roostd.core.agent import Sighting
from roostd.core.reset_time import read_reset
from roostd.core.signals.screen import take_screen
from tests.core.bench import Bench

NOW = datetime(2026, 12, 26, 19, 53, 46, tzinfo=UTC).timestamp()  # A Saturday.
HIT = "You've hit your 5-hour limit · resets 9:53pm (UTC)"


@pytest.fixture(autouse=True)
def in_new_york(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "America/New_York")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize(
    ("lead", "words", "expected"),
    [
        ("resets", "9:53pm (UTC)", "2026-12-26 21:53:00"),
        ("resets", "7:53pm (UTC)", "2026-12-26 19:53:00"),
        ("resets", "3pm (Europe/Berlin)", "2026-12-27 14:00:00"),
        ("resets", "12am", "2026-12-27 05:00:00"),
        ("resets", "Jan 2, 9am (America/Argentina/Buenos_Aires)", "2027-01-02 12:00:00"),
        ("resets", "Mon 12:00am", "2026-12-28 05:00:00"),
        ("resets", "tomorrow at 17:30", "2026-12-27 22:30:00"),
        ("resets on", "1 January", "2027-01-01 05:00:00"),
        ("try again at", "9:53 PM", "2026-12-27 02:53:00"),
        ("try again at", "Apr 3rd, 2027 9:00 AM", "2027-04-03 13:00:00"),
        ("Access resets at", "4:00 PM PST", "2026-12-27 00:00:00"),
        ("Access resets at", "4:00 AM GMT+5:30", "2026-12-26 22:30:00"),
        ("will reset at", "2026-12-28T01:02:03Z", "2026-12-28 01:02:03"),
        ("will reset at", "2026-12-28 01:02:03 +0800", "2026-12-27 17:02:03"),
        ("try again in", "2 hours", "2026-12-26 21:53:46"),
        ("try again in", "an hour", "2026-12-26 20:53:46"),
        ("try again in", "1 day, 2 hours and 3 minutes", "2026-12-27 21:56:46"),
        ("quota will reset after", "1h2m3s", "2026-12-26 20:55:49"),
        ('"resets_at":', "1798322026", "2026-12-26 21:53:46"),
        ("resets", "3pm (Mars/Olympus)", None),
        ("resets at", "3pm IST", None),
        ("resets", "Feb 31, 9am", None),
        ("resets at", "25:00", None),
        ("resets in", "999999999 weeks", None),
    ],
)
def test_reset_times(lead, words, expected):
    at, said = read_reset(f"5-hour limit reached at 1pm, {lead} {words}. Upgrade!", NOW)
    assert (at and f"{datetime.fromtimestamp(at, UTC):%F %T}", said) == (expected, words)


def test_other_words_give_no_time():
    assert read_reset("Try again later, or reset your monthly plan", NOW) == (None, None)
    assert read_reset("Claude AI usage limit reached|1798322026", NOW)[0] == 1798322026


def test_a_reset_is_shown_by_the_readers_clock():
    assert reset_of({"resets_at": NOW + 7200}, NOW) == "resets 16:53, in 2h"
    assert reset_of({"resets_at": NOW + 7200}, NOW + 60) == "resets 16:53, in 2h"
    assert reset_of({"resets_at": NOW - 60}, NOW) == "was due to reset 14:52"
    assert reset_of({"resets_at": 10**30, "resets": "soon"}, NOW) == "resets soon"


def attempt(bench, key, words, signals=("osc", "hook"), error="rate_limit"):
    bench.claude("UserPromptSubmit", prompt_id=key)
    bench.osc("state=working:app=claude-code")
    assert bench.wire.limit is None
    for signal in signals:
        if signal == "osc":
            bench.osc(
                f"state=error:app=claude-code:msg={base64.b64encode(words.encode()).decode()}"
            )
        else:
            bench.claude("StopFailure", prompt_id=key, error=error, last_assistant_message=words)


@pytest.mark.parametrize("signals", [("osc", "hook"), ("hook", "osc"), ("hook",), ("osc",)])
def test_one_alert_for_each_limit(signals):
    bench = Bench()
    bench.now = NOW
    for key in "ab":
        attempt(bench, key, HIT, signals)
        assert (bench.wire.agent_lifecycle, bench.wire.limit.resets) == ("failed", "9:53pm (UTC)")
    assert bench.alerts == [HIT]
    assert [turn.limit for turn in bench.turns()] == [bench.wire.limit] * 2

    bench.now += 3 * 3600
    attempt(bench, "c", weekly := "You've hit your weekly limit · resets Jan 2, 9am", signals)
    bench.claude("UserPromptSubmit", prompt_id="d")
    bench.claude("Notification", notification_type="quota_auto_resume_fired", message="Continuing")
    bench.claude("Stop", prompt_id="d")
    attempt(bench, "e", weekly, signals)
    assert bench.alerts == [HIT, weekly, "Turn complete", weekly]


@pytest.mark.parametrize(
    ("error", "words"),
    [
        ("rate_limit", "API Error: Server is temporarily limiting requests (not your usage limit)"),
        ("rate_limit", "API Error: Request rejected (429) · slow down"),
        ("server_error", "API Error: 529 Overloaded"),
    ],
)
def test_a_passing_error_is_only_a_failure(error, words):
    attempt(bench := Bench(), "a", words, error=error)
    assert (bench.wire.agent_lifecycle, bench.wire.limit) == ("failed", None)


def test_retries_stay_in_one_turn():
    def send(event, **fields):
        return bench.hook("opencode", {"type": event, "properties": {"sessionID": "s", **fields}})

    bench = Bench()
    send("chat.message")
    assert send("session.status", status={"type": "retry", "message": "Overloaded"}) == "working"
    for _ in range(2):
        send("session.status", status={"type": "retry", "message": "Usage limit reached"})
        assert bench.wire.limit and bench.outcomes() == ["failed"]
        assert send("session.status", status={"type": "busy"}) == "working"
    send("session.idle")
    assert (bench.outcomes(), bench.turns()[0].limit) == (["done"], None)
    assert bench.alerts == ["Usage limit reached", "Turn complete"]


@pytest.mark.parametrize(("delay", "alert"), [(0.1, HIT), (2, "Stopped with an error")])
def test_the_screen_explains_an_error_with_no_words(delay, alert):
    bench = Bench()
    bench.osc("state=working:app=codex")
    bench.osc("state=error:app=codex")
    bench.advance_to(bench.now + delay)
    seen = Sighting("limited", "usage-limit", HIT)
    take_screen(bench.status, "codex", seen, None, BRANDS["codex"].moments)
    bench.advance_to(bench.now + 5)
    assert bench.alerts == [alert] and bench.turns()[0].limit.message == bench.wire.limit.message
