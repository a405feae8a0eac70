import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest

from roostd.features.reminders.rules import Policy, makes_commit, policy_from
from tests.harness.machine import wait_for
from tests.harness.steady import with_patient_hooks

COMMIT = "git -c user.name=a -c user.email=a@example.test commit -q --allow-empty -m x"


class Agent:
    def __init__(self, daemon, config, repository=True):
        with_patient_hooks(daemon).configure(f"reminders = on\n{config}\n")
        daemon.run(
            "sh", "-c", f"mkdir r; cd r; git init -qb main; {COMMIT}" if repository else "mkdir r"
        )
        self.daemon, self.tab, self.cwd = daemon, daemon.open("cat"), str(daemon.home / "r")

    def hook(self, event, **fields):
        return self.daemon.hook(self.tab, event, cwd=self.cwd, **fields)

    def counts(self):
        return self.daemon.call("reminders.status")["sessions"][0]

    def prompt(self, failed):
        self.hook("UserPromptSubmit")
        wait_for(lambda: self.counts()["failed_reviews"] == failed, self.counts)


def test_the_second_turn_is_continued_once_and_stays_working(daemon):
    agent = Agent(daemon, "reminders-command = echo 1\nreminders-turn-threshold = 2")
    agent.prompt(1)
    assert agent.hook("Stop") == {}
    agent.prompt(1)
    answer = agent.hook("Stop")
    assert answer["decision"] == "block" and answer["reason"].startswith(Policy.instruction)
    assert (
        daemon.tab(agent.tab)["agent_lifecycle"],
        daemon.tab(agent.tab)["has_notification"],
    ) == ("working", False)
    assert (
        daemon.run("roost", "wait-done", agent.tab, "--timeout", 0.1, check=False).returncode == 1
    )

    assert agent.hook("Stop", stop_hook_active=True) == {}
    assert daemon.run("roost", "wait-done", agent.tab).stdout == f"{agent.tab} turn 2 done\n"
    assert agent.counts()["remind_count"] == 1
    assert daemon.run("roost", "reminders", "reset", "s1").stdout == "reset 1 session(s)\n"


def test_tool_hooks_leave_the_fast_path_only_while_a_reminder_is_due(daemon):
    agent = Agent(daemon, "reminders-command = echo 1\nreminders-commit-threshold = 1")
    flag, tool = (
        daemon.state / "spool/ask" / agent.tab,
        {"tool_name": "Bash", "tool_input": {"command": COMMIT}},
    )
    agent.prompt(1)
    assert not flag.exists()
    daemon.run("sh", "-c", f"cd r; {COMMIT}")
    agent.hook("PostToolUse", **tool)
    wait_for(flag.exists)
    assert agent.hook("PermissionRequest", **tool) == {}
    assert (
        Policy.instruction
        in agent.hook("PostToolUse", **tool)["hookSpecificOutput"]["additionalContext"]
    )
    assert not flag.exists()


@pytest.mark.parametrize(
    ("command", "repository"),
    [("echo 0", True), ("exit 1", True), ("sleep 9; echo 9", True), ("echo 9", False)],
)
def test_silence(daemon, command, repository):
    agent = Agent(
        daemon, f"reminders-command = {command}\nreminders-turn-threshold = 1", repository
    )
    agent.prompt(0 if command == "echo 0" else None)
    assert agent.hook("Stop") == {}


@pytest.fixture
def roborev(daemon):
    """A stand-in for roborev's daemon, from its documented interface."""
    failed = {"verdict": "F", "branch": "main", "job_type": "review"}
    jobs = [
        *[failed] * 4,
        failed | {"verdict": "P"},
        failed | {"job_type": "fix"},
        failed | {"branch": "", "git_ref": "0" * 40},
    ]
    root = str(daemon.home / "r")

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            url = urlsplit(self.path)
            answers = {
                "/api/ping": {"service": "roborev", "pid": 7},
                "/api/repos/resolve": {"tracked": True, "repo": {"root_path": root}},
                "/api/jobs": {"jobs": jobs if parse_qs(url.query).get("repo") == [root] else []},
            }
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + json.dumps(answers[url.path]).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        runtime = {"pid": 7, "network": "tcp", "address": f"127.0.0.1:{server.server_port}"}
        daemon.write(".roborev/runtime/daemon.7.json", runtime)
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        yield
        server.shutdown()


def test_four_failed_reviews_remind_once_and_never_beside_roborevs_own_hook(daemon, roborev):
    daemon.write(".roborev/config.toml", '[agent_hook]\ninstruction = "Fix them."\n')
    agent = Agent(daemon, "")
    for expected in ("Fix them.", ""):
        agent.prompt(4)
        assert agent.hook("Stop").get("reason", "")[:9] == expected
    daemon.write(
        ".claude/settings.json",
        {"hooks": {"Stop": [{"hooks": [{"command": "/bin/roborev agent-hook run"}]}]}},
    )
    agent.prompt(None)


def test_the_environment_wins_over_our_config_and_ours_over_roborevs():
    policy = policy_from(
        {"ROBOREV_AGENT_HOOK_TURN_THRESHOLD": "0", "ROOST_REMINDERS_COMMIT_THRESHOLD": "lots"},
        {"reminders-turn-threshold": "7", "reminders-commit-threshold": "8"},
        {"commit_threshold": 9},
    )
    assert policy == Policy(0, 8, 4)


def test_what_counts_as_a_commit():
    commands = (
        "git commit -m x",
        "cd a && git -C 'b c' revert HEAD",
        "git commit-tree x",
        "git log commit",
    )
    assert list(map(makes_commit, commands)) == [True, True, False, False]


@pytest.mark.parametrize(("version", "as_context"), [("2.1.162", False), ("2.1.163", True)])
def test_a_version_that_can_take_it_as_context_is_not_blocked(daemon, version, as_context):
    daemon.write(".local/bin/claude", f"#!/bin/sh\necho {version}", 0o755)
    agent = Agent(daemon, "reminders-command = echo 1\nreminders-turn-threshold = 1")
    agent.prompt(1)
    answer = agent.hook("Stop")
    said = answer.get("hookSpecificOutput", {}).get("additionalContext") or answer["reason"]
    assert ("decision" not in answer, said.startswith(Policy.instruction)) == (as_context, True)
    assert daemon.tab(agent.tab)["agent_lifecycle"] == "working"
