"""Brands that were never run. Their payloads and screens are made up, from their documents."""

import pytest

from roostd.brands import BRANDS, payload, saved_screen
from roostd.brands.screen import read_screen
from roostd.core.hook import Moment
from tests.harness.machine import REPOSITORY

FOLDERS = sorted((REPOSITORY / "tests/recordings").glob("*-invented"))


def matches(name, screen):
    findings = read_screen(BRANDS[name].screen, *saved_screen.parse(screen)).findings
    return {it.rule.id for it in findings if not it.miss}


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda it: it.name)
def test_every_rule_has_a_sample_and_a_turn_can_end(folder):
    brand = BRANDS[folder.name.partition("-")[0]]
    matched = set().union(*(matches(brand.name, it.read_text()) for it in folder.rglob("*.txt")))
    assert matched == {rule.id for rule in brand.screen}
    states = {rule.state for rule in brand.screen}
    assert {"working", "waiting"} <= states
    assert "ready" in states or Moment.STOP in brand.moments
    assert not brand.tried


@pytest.mark.parametrize(
    ("name", "screen"),
    [
        ("goose", "OK   00001_users.sql (12ms)\ngoose: successfully migrated database to 1"),
        ("goose", "Usage: goose DRIVER DBSTRING [OPTIONS] COMMAND\n    create NAME <sql|go>"),
        ("amp", "@title amp notes.txt\n1  Run this command? > thinking\n NORMAL  notes.txt"),
    ],
)
def test_another_program_of_that_name_matches_no_rule(name, screen):
    assert matches(name, screen) == set()


@pytest.mark.parametrize(
    ("name", "event", "fields", "moment"),
    [
        ("auggie", "PromptSubmit", {"user_prompt": "go"}, Moment.PROMPT),
        ("auggie", "Stop", {"agent_stop_cause": "end_turn"}, Moment.STOP),
        ("auggie", "Stop", {"agent_stop_cause": "interrupted"}, Moment.INTERRUPT),
        ("auggie", "Stop", {"agent_stop_cause": "error"}, Moment.FAILURE),
        ("codebuddy", "Notification", {"notification_type": "idle_prompt"}, Moment.IDLE_REMINDER),
        ("devin", "PermissionRequest", {"tool_name": "exec"}, Moment.DIALOG),
        ("qoder", "StopFailure", {"error": "server_error", "timestamp": "1"}, Moment.FAILURE),
    ],
)
def test_a_documented_payload_is_read(name, event, fields, moment):
    session = {"conversation_id" if name == "auggie" else "session_id": "s"}
    hook = payload.read_hook(BRANDS[name], {"hook_event_name": event, **session, **fields}, "")
    assert (hook.moment, hook.source, hook.session_id) == (moment, name, "s")
