"""Ask git, and roborev or the user's command, about a directory. Everything here blocks."""

import http.client
import ipaddress
import json
import os
import socket
import subprocess
import tomllib
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from urllib.parse import urlencode, urlsplit

from roostd.system.checkouts import checkout_of

SOURCE_SECONDS = 2
MAX_ANSWER_BYTES = 32 * 1024 * 1024
DEFAULT_ADDRESS = "127.0.0.1:7373"
REVIEW_JOBS = ("review", "range", "dirty", "compact", "synthesis", "")
MAX_HISTORY_COMMITS = 5000
FAILURES = (
    OSError,
    ValueError,
    TypeError,
    LookupError,
    AttributeError,
    http.client.HTTPException,
    subprocess.SubprocessError,
)


@dataclass(frozen=True)
class Checkout:
    directory: str
    # The main checkout, even from a worktree.
    root: str
    branch: str
    head: str


def checkout_at(directory: str) -> Checkout | None:
    if not (found := checkout_of(directory)).root:
        return None
    is_usual = found.repository.endswith("/.git")
    root = os.path.dirname(found.repository) if is_usual else found.root
    head = git(directory, "rev-parse", "--verify", "--quiet", "HEAD")
    return Checkout(directory, root, git(directory, "branch", "--show-current"), head)


def git(directory: str, *arguments: str) -> str:
    return _output(["git", *arguments], directory) or ""


def count_by_command(command: str, checkout: Checkout) -> int | None:
    said = _output(["/bin/sh", "-c", command], checkout.directory) or ""
    return int(said) if said.isascii() and said.isdecimal() and len(said) < 10 else None


def roborev_settings(env: dict[str, str]) -> dict[str, object]:
    with suppress(*FAILURES):
        return dict(
            tomllib.loads((_data_dir(env) / "config.toml").read_text("utf-8-sig"))["agent_hook"]
        )
    return {}


def count_by_roborev(env: dict[str, str], checkout: Checkout) -> int | None:
    for address, pid in _daemons(env):
        with suppress(*FAILURES):
            ping = _get(address, "/api/ping")
            if ping["service"] == "roborev" and pid in (None, ping.get("pid")):
                return _count(address, checkout)
    return None


def _count(address: str, checkout: Checkout) -> int:
    root, branch = checkout.root, checkout.branch
    resolved = _get(address, "/api/repos/resolve", path=checkout.directory, branch=branch)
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
        _get(
            address, "/api/jobs", repo=repository.get("root_path") or root, branch=branch, **query
        )["jobs"]
        or []
    )
    failed = [
        job
        for job in jobs
        if job.get("verdict") == "F"
        and not job.get("closed")
        and (job.get("job_type") or "") in REVIEW_JOBS
    ]
    # A job that names no branch counts if its commit is in ours.
    commits = [
        str(job.get("git_ref") or "").rpartition("..")[2] for job in failed if not job.get("branch")
    ]
    history = (
        git(checkout.directory, "rev-list", f"-{MAX_HISTORY_COMMITS}", "HEAD") if commits else ""
    )
    ours = sum(commit in ("", "dirty") or commit in history for commit in commits)
    return ours + sum(bool(branch) and job.get("branch") == branch for job in failed)


def _data_dir(env: dict[str, str]) -> Path:
    return Path(env.get("ROBOREV_DATA_DIR") or Path.home() / ".roborev")


def _daemons(env: dict[str, str]) -> list[tuple[str, int | None]]:
    if address := env.get("ROBOREV_AGENT_HOOK_ROBOREV_ADDR"):
        return [(address, None)]
    folder = _data_dir(env)
    found: list[tuple[str, int | None]] = []
    # Up to 0.56 the files sat one level higher, and said `addr`.
    for path in [*folder.glob("runtime/daemon.*.json"), *folder.glob("daemon*.json")][:8]:
        with suppress(*FAILURES):
            runtime = json.loads(path.read_bytes())
            found.append((str(runtime.get("address") or runtime["addr"]), runtime["pid"]))
    return found or ([(DEFAULT_ADDRESS, None)] if folder.is_dir() else [])


def _get(address: str, path: str, /, **query: str) -> Any:
    with closing(http.client.HTTPConnection("localhost", timeout=SOURCE_SECONDS)) as connection:
        if (socket_path := address.removeprefix("unix://")).startswith("/"):
            connection.sock = socket.socket(socket.AF_UNIX)
            connection.sock.settimeout(SOURCE_SECONDS)
            connection.sock.connect(socket_path)
        else:
            parts = urlsplit("//" + address.removeprefix("http://"))
            host = "127.0.0.1" if parts.hostname == "localhost" else parts.hostname or ""
            if not ipaddress.ip_address(host).is_loopback:
                raise ValueError("roborev must be on this machine")
            connection.sock = socket.create_connection((host, parts.port or 80), SOURCE_SECONDS)
        connection.request("GET", f"{path}?{urlencode(query)}" if query else path)
        return json.loads(connection.getresponse().read(MAX_ANSWER_BYTES))


def _output(argv: list[str], directory: str) -> str | None:
    with suppress(*FAILURES):
        done = subprocess.run(
            argv,
            cwd=directory,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=SOURCE_SECONDS,
        )
        return None if done.returncode else os.fsdecode(done.stdout).strip()
    return None
