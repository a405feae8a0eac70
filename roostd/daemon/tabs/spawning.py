"""`agent.spawn`: a tab, and the record of the agent that is to run in it."""

import functools
import os
import subprocess
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from pathlib import Path

import trio

from roost_protocol import RoostError
from roost_protocol.limits import MAX_NAME_CHARS
from roost_protocol.ops.spawning import AgentSpawn
from roost_protocol.ops.tabs import TabOpen, TabResult
from roost_protocol.shapes import Launch
from roost_protocol.text import one_line
from roostd.brands import BRANDS
from roostd.core.workspace import is_id
from roostd.daemon.reactor import Reactor
from roostd.daemon.server.ops import handler
from roostd.daemon.tabs.lifetime import Tabs
from roostd.terminal import environment

LOGIN_SECONDS = 10
PATH_MARK = "@roostd-path="

# Gives the directory for a repository's branch, and undoes its work if the spawn then fails.
Checkouts = Callable[[str, str], AbstractAsyncContextManager[str]]


class Spawner:
    def __init__(self, reactor: Reactor, tabs: Tabs) -> None:
        self._reactor, self._tabs = reactor, tabs
        self._checkouts: Checkouts | None = None

    def use_checkouts(self, checkouts: Checkouts) -> None:
        self._checkouts = checkouts

    @handler
    async def spawn(self, params: AgentSpawn) -> TabResult:
        cwd, path = os.path.expanduser(params.cwd or "~"), params.path
        if not os.path.isdir(cwd):
            raise RoostError("invalid-param", f"{cwd} is not a directory")
        if not path and environment.LOGIN_SHELLS in os.environ:
            path = await trio.to_thread.run_sync(login_path)
        place: AbstractAsyncContextManager[str] = nullcontext(cwd)
        if params.worktree and self._checkouts:
            place = self._checkouts(cwd, params.worktree)
        elif params.worktree:
            raise RoostError("not-supported", "this build has no worktrees; give --cwd")
        async with place as cwd:
            with self._reactor.apply():
                return self._open(params, cwd, path)

    def _open(self, params: AgentSpawn, cwd: str, path: str) -> TabResult:
        project_id = params.project if is_id(params.project) else "0"
        name = params.project if params.project and not is_id(params.project) else None
        request = TabOpen(project_id, cwd, params.argv, title=params.name, activate=False)
        tab = self._tabs.open(request, {"PATH": path} if path else {}, project_name=name)
        tab.spawned = True
        if not tab.runs_shell:
            program = one_line(os.path.basename(params.argv[0]), MAX_NAME_CHARS)
            brand = next((it for it in BRANDS.values() if program in it.programs), None)
            agent = self._reactor.status(tab).new_agent(brand.name if brand else program)
            agent.launch = Launch(
                [program, *(brand.resume.kept(params.argv) if brand else ())], cwd
            )
        return TabResult(tab.wire)


@functools.cache
def login_path() -> str:
    """A daemon that ssh started has a bare PATH, and agents are found by the user's rc files."""
    shell = environment.default_shell(os.environ)[0]
    fallback = f"{Path.home()}/.local/bin{os.pathsep}{os.environ.get('PATH', os.defpath)}"
    try:
        shown = subprocess.run(
            [shell, "-l", "-i", "-c", f"printf {PATH_MARK}; printenv PATH"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=LOGIN_SECONDS,
            start_new_session=True,
        ).stdout
    except (OSError, subprocess.SubprocessError):
        return fallback
    _, marked, rest = os.fsdecode(shown).partition(PATH_MARK)
    return os.pathsep.join([rest.partition("\n")[0], fallback]) if marked else fallback
