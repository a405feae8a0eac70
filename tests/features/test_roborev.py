"""What we ask roborev, and which of its jobs we count. A stand-in answers, on loopback."""

import json
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest

from roostd.features.reminders import roborev
from roostd.features.reminders.reviews import checkout_at


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url, mock = urlsplit(self.path), self.server
        mock.tokens.append(self.headers["Authorization"])
        if mock.key and mock.tokens[-1] != f"Bearer {mock.key}":
            self.wfile.write(b'HTTP/1.0 401 Unauthorized\r\n\r\n{"error": "no"}')
            return
        snoozed = dict(parse_qsl(url.query)).get("path") in mock.snoozed
        until = "2999-01-01T00:00:00Z" if snoozed else None
        answers = {
            "/api/ping": {"service": "roborev", "pid": 7},
            "/api/repos/resolve": {"tracked": True, "repo": {"agent_hook_snoozed_until": until}},
            "/api/jobs": {"jobs": [{"verdict": "F"} | job for job in mock.jobs]},
        }
        self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + json.dumps(answers[url.path]).encode())


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / ".roborev/runtime").mkdir(parents=True)
    (tmp_path / "r").mkdir()
    git(tmp_path, "init", "-qb", "main")
    commit(tmp_path, "first")
    return tmp_path.resolve()


@pytest.fixture
def mock(home):
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.key, server.tokens, server.snoozed, server.jobs = "", [], [], [{"branch": "main"}]
        server.address = f"127.0.0.1:{server.server_port}"
        runtime = {"pid": 7, "address": server.address}
        (home / ".roborev/runtime/daemon.7.json").write_text(json.dumps(runtime))
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def git(home, *arguments):
    argv = ["git", "-c", "user.name=a", "-c", "user.email=a@example.test", *arguments]
    return subprocess.check_output(argv, cwd=home / "r", text=True).strip()


def commit(home, message):
    git(home, "commit", "-q", "--allow-empty", "-m", message)
    return git(home, "rev-parse", "HEAD")


def count(directory):
    return roborev.count({}, checkout_at(str(directory)))


def test_the_key_is_sent_where_one_is_set(home, mock):
    assert count(home / "r") == 1 and set(mock.tokens) == {None}
    mock.key = "s3cret"
    assert count(home / "r") is None
    for key, expected in (('"s3cret"', 1), ('"wrong"', None), ('"a\\nb"', None), ("7", None)):
        (home / ".roborev/config.toml").write_text(f"auth_key = {key}\n")
        assert count(home / "r") == expected


def test_the_key_is_not_sent_to_a_guessed_address(home, mock, monkeypatch):
    (home / ".roborev/config.toml").write_text('auth_key = "s3cret"\n')
    (home / ".roborev/runtime/daemon.7.json").unlink()
    monkeypatch.setattr(roborev, "DEFAULT_ADDRESS", mock.address)
    assert count(home / "r") == 1 and set(mock.tokens) == {None}


def test_a_snooze_covers_its_worktree_and_no_other(home, mock):
    git(home, "worktree", "add", "-qb", "side", "../w")
    (home / "w/deep").mkdir()
    mock.jobs, mock.snoozed = [{"git_ref": "dirty"}], [str(home / "w")]
    assert [count(home / name) for name in ("w", "w/deep", "r")] == [0, 0, 1]


def test_a_job_with_no_branch_counts_by_the_branchs_own_history(home, mock):
    def counted(*jobs):
        counts = []
        for job in jobs:
            mock.jobs = [job if isinstance(job, dict) else {"git_ref": job}]
            counts.append(count(home / "r"))
        return counts

    trunk = commit(home, "trunk")
    git(home, "checkout", "-qb", "other")
    other = commit(home, "other")
    git(home, "checkout", "-qb", "side", "main")
    ours = commit(home, "ours")
    assert counted(ours, ours[:8], f"{trunk}..{ours}", "dirty", "") == [1] * 5
    assert counted(trunk, other, ours[8:20], {"branch": "other"}) == [0] * 4
    git(home, "checkout", "-q", "--detach")
    assert counted(ours, trunk, {"branch": "side", "git_ref": ours}) == [1] * 3
    assert counted(other, "dirty") == [0] * 2
    git(home, "checkout", "-q", "main")
    assert counted(trunk, ours) == [1, 0]
