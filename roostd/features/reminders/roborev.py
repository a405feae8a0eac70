"""Ask roborev's daemon how many failed reviews a checkout has. Everything here blocks."""

import http.client
import ipaddress
import json
import socket
import tomllib
from contextlib import closing, suppress
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlencode, urlsplit

from roostd.features.reminders.reviews import SOURCE_SECONDS, Checkout, own_commits

MAX_ANSWER_BYTES = 32 * 1024 * 1024
DEFAULT_ADDRESS = "127.0.0.1:7373"
REVIEW_JOBS = ("review", "range", "dirty", "compact", "synthesis", "")
MIN_COMMIT_DIGITS = 4
FAILURES = (OSError, ValueError, TypeError, LookupError, AttributeError, http.client.HTTPException)


class Daemon(NamedTuple):
    address: str
    pid: int | None = None
    key: str = ""


def hook_settings(env: dict[str, str]) -> dict[str, object]:
    found = _config(env).get("agent_hook")
    return found if isinstance(found, dict) else {}


def count(env: dict[str, str], checkout: Checkout) -> int | None:
    for daemon in _daemons(env):
        with suppress(*FAILURES):
            ping = _get(daemon, "/api/ping")
            if ping["service"] == "roborev" and daemon.pid in (None, ping.get("pid")):
                return _count(daemon, checkout)
    return None


def _count(daemon: Daemon, checkout: Checkout) -> int:
    root, branch = checkout.root, checkout.branch
    # A snooze is kept under the worktree's root, and found by that exact path.
    resolved = _get(daemon, "/api/repos/resolve", path=checkout.worktree, branch=branch)
    repository = resolved.get("repo") or {}
    snoozed = repository.get("agent_hook_snoozed_until")
    if not resolved["tracked"] or (snoozed and datetime.fromisoformat(snoozed) > datetime.now(UTC)):
        return 0
    query = {
        "branch_include_empty": "true",
        "status": "done",
        "closed": "false",
        "limit": "10000",
        "omit_prompt": "true",
    }
    jobs = (
        _get(daemon, "/api/jobs", repo=repository.get("root_path") or root, branch=branch, **query)[
            "jobs"
        ]
        or []
    )
    history = cache(lambda: own_commits(checkout))

    def is_ours(job: dict[str, Any]) -> bool:
        if branch and job.get("branch"):
            return bool(job["branch"] == branch)
        commit = str(job.get("git_ref") or "").strip().rpartition("..")[2]
        if commit in ("", "dirty"):
            return bool(branch)
        return len(commit) >= MIN_COMMIT_DIGITS and any(it.startswith(commit) for it in history())

    return sum(
        job.get("verdict") == "F"
        and not job.get("closed")
        and (job.get("job_type") or "") in REVIEW_JOBS
        and is_ours(job)
        for job in jobs
    )


def _config(env: dict[str, str]) -> dict[str, Any]:
    with suppress(*FAILURES):
        return tomllib.loads((_data_dir(env) / "config.toml").read_text("utf-8-sig"))
    return {}


def _data_dir(env: dict[str, str]) -> Path:
    return Path(env.get("ROBOREV_DATA_DIR") or Path.home() / ".roborev")


def _daemons(env: dict[str, str]) -> list[Daemon]:
    key = str(_config(env).get("auth_key") or "")
    if address := env.get("ROBOREV_AGENT_HOOK_ROBOREV_ADDR"):
        return [Daemon(address, key=key)]
    folder = _data_dir(env)
    found: list[Daemon] = []
    # Up to 0.56 the files sat one level higher, and said `addr`.
    for path in [*folder.glob("runtime/daemon.*.json"), *folder.glob("daemon*.json")][:8]:
        with suppress(*FAILURES):
            runtime = json.loads(path.read_bytes())
            address = str(runtime.get("address") or runtime["addr"])
            found.append(Daemon(address, runtime["pid"], key))
    # Any user could be listening at the default address, so it does not get the key.
    return found or ([Daemon(DEFAULT_ADDRESS)] if folder.is_dir() else [])


def _get(daemon: Daemon, path: str, /, **query: str) -> Any:
    headers = {"Authorization": f"Bearer {daemon.key}"} if daemon.key else {}
    with closing(http.client.HTTPConnection("localhost", timeout=SOURCE_SECONDS)) as connection:
        if (socket_path := daemon.address.removeprefix("unix://")).startswith("/"):
            connection.sock = socket.socket(socket.AF_UNIX)
            connection.sock.settimeout(SOURCE_SECONDS)
            connection.sock.connect(socket_path)
        else:
            parts = urlsplit("//" + daemon.address.removeprefix("http://"))
            host = "127.0.0.1" if parts.hostname == "localhost" else parts.hostname or ""
            if not ipaddress.ip_address(host).is_loopback:
                raise ValueError("roborev must be on this machine")
            connection.sock = socket.create_connection((host, parts.port or 80), SOURCE_SECONDS)
        connection.request("GET", f"{path}?{urlencode(query)}" if query else path, headers=headers)
        return json.loads(connection.getresponse().read(MAX_ANSWER_BYTES))
