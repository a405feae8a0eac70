"""What `roost web` needs before it runs, and whether it does. It loads without the extra."""

import os
import sys
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import msgspec
import psutil

from roost_protocol import RoostError, paths
from roostd.settings import Settings
from roostd.system import state_files
from roostd.web.addresses import MAX_PORT, Address, parse_public

EXTRA_MODULES = ("hypercorn", "markdown_it", "py_vapid", "segno", "starlette")


class Running(msgspec.Struct):
    """What a server says of itself, for `pair`, doctor and a second server."""

    pid: int
    started: float
    port: int
    url: str
    public: list[Address]
    with_daemon: bool
    # Why it may not answer dialogs, if so.
    under_agent: str = ""

    @property
    def how_to_restart(self) -> str:
        if self.with_daemon:
            return "run `roostctl session restart`"
        return f"stop it (pid {self.pid}) and run `roost web` again"


def require_extra() -> None:
    if all(find_spec(name) for name in EXTRA_MODULES):
        return
    if Path(sys.prefix, "pipx_metadata.json").exists():
        command = "`pipx install --force '.[web]'`"
    elif Path(sys.prefix, "uv-receipt.toml").exists():
        command = "`uv tool install --force '.[web]'`"
    else:
        command = (
            "`pip install '.[web]'` (with pipx, `pipx install --force '.[web]'`; "
            "with uv, `uv tool install --force '.[web]'`)"
        )
    problem = "the web page needs the extra roostd[web]"
    raise RoostError("not-installed", f"{problem}: in roostd's clone, run {command}")


def folder() -> Path:
    """Where the server keeps its files. It is made if need be."""
    return state_files.private_dir(state_files.prepare()[0] / "web")


def port_in(config: Settings) -> int:
    port, typed = config.number("web-port"), config.file.get("web-port")
    if typed and not (typed.isdecimal() and 0 < float(typed) <= MAX_PORT):
        raise RoostError("bad-config", f"web-port takes a whole number from 1 to {MAX_PORT}")
    return int(port)


def public_in(config: Settings) -> list[Address]:
    return parse_public(config.text("web-url"))


def announce(server: Running) -> None:
    state_files.replace_file(folder() / "server.json", msgspec.json.encode(server))


def age_mark(pid: int = 0) -> float:
    """It tells a process from a later one with its pid, even if the clock is set meanwhile."""
    started = psutil.Process(pid or os.getpid()).create_time()
    return started - psutil.boot_time() if sys.platform == "linux" else started


def running() -> Running | None:
    with suppress(OSError, ValueError, psutil.Error):
        text = Path(paths.state_dir(), "web", "server.json").read_bytes()
        server = msgspec.json.decode(text, type=Running)
        is_dead = psutil.Process(server.pid).status() == psutil.STATUS_ZOMBIE
        if not is_dead and abs(age_mark(server.pid) - server.started) < 2:
            return server
    return None
