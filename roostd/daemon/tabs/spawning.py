"""`agent.spawn`: a tab, and the record of the agent that is to run in it."""

import os
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractAsyncContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import NamedTuple

import trio

from roost_protocol import RoostError
from roost_protocol.events import AgentReportChanged, TabClosed
from roost_protocol.limits import MAX_NAME_CHARS, MAX_TITLE_CHARS
from roost_protocol.ops.spawning import AgentSpawn, Spawned
from roost_protocol.ops.tabs import TabOpen
from roost_protocol.ref import LOCAL
from roost_protocol.shapes import Launch
from roost_protocol.text import one_line
from roostd.brands import BRANDS, Brand
from roostd.core.agent import State
from roostd.core.model import TabState
from roostd.core.workspace import is_id
from roostd.daemon.reactor import Reactor
from roostd.daemon.server.connection import Connection
from roostd.daemon.server.ops import handler
from roostd.daemon.tabs.lifetime import Tabs
from roostd.system import login_shell
from roostd.terminal import environment

# What a tab shows as its agent while a prelude runs.
PRELUDE_SOURCE = "set-up"


class Site(NamedTuple):
    """Where a command is to run."""

    cwd: str
    # A program that runs first. It gets the command as its last arguments, and becomes it.
    prelude: Sequence[str] = ()
    warnings: Sequence[str] = ()


# Takes a directory, a branch and a base. It undoes its work if the spawn then fails.
Checkouts = Callable[[str, str, str], AbstractAsyncContextManager[Site]]


class Spawner:
    def __init__(self, reactor: Reactor, tabs: Tabs) -> None:
        self._reactor, self._tabs = reactor, tabs
        self._checkouts: Checkouts | None = None
        # The names of the spawns that are under way.
        self._reserved: set[str] = set()
        # By tab. An agent's record waits, since a tab's newest one answers for the tab.
        self._after_prelude = reactor.table("after-prelude", Launch)
        reactor.listen(AgentReportChanged, self._on_report)
        reactor.listen(TabClosed, self._on_closed)

    def use_checkouts(self, checkouts: Checkouts) -> None:
        self._checkouts = checkouts

    @handler
    async def spawn(self, params: AgentSpawn, caller: Connection) -> Spawned:
        cwd, name = _directory(params), one_line(params.name, MAX_TITLE_CHARS)
        if not os.path.isdir(cwd):
            raise RoostError("invalid-param", f"{cwd} is not a directory")
        if params.base and not params.worktree:
            raise RoostError("invalid-param", "a base goes with a worktree")
        place: AbstractAsyncContextManager[Site] = nullcontext(Site(cwd))
        if params.worktree and self._checkouts:
            place = self._checkouts(cwd, params.worktree, params.base)
        elif params.worktree:
            raise RoostError("not-supported", "this build has no worktrees; give --cwd")
        with self._reserving(name):
            env, warnings = await self._environment(params, remote=caller.remote)
            async with place as site:
                await self._tabs.keeping.wait_ready()
                with self._reactor.apply():
                    self._refuse_if_given(name)  # A tab may have been renamed meanwhile.
                    tab = self._open(params, site, env)
                    if warnings and not params.login:  # This caller may not know to show them.
                        self._reactor.workspace.give_notice(tab, "roostd", warnings[0], time.time())
                    return Spawned(tab.wire, [*warnings, *site.warnings])

    @contextmanager
    def _reserving(self, name: str) -> Iterator[None]:
        self._refuse_if_given(name)
        if name and name in self._reserved:
            raise RoostError("invalid-param", f"a tab named {name!r} is already being started")
        self._reserved.add(name)
        try:
            yield
        finally:
            self._reserved.discard(name)

    def _refuse_if_given(self, name: str) -> None:
        for tab in self._reactor.workspace.tabs.values():
            if name and tab.wire.user_titled and tab.wire.title == name:
                problem = f"tab {tab.wire.id} is already named {name!r}"
                raise RoostError("invalid-param", f"{problem}: close it, or choose another name")

    async def _environment(
        self, params: AgentSpawn, *, remote: bool
    ) -> tuple[dict[str, str], list[str]]:
        own = self._tabs.own_environment()
        if not (params.login or remote):
            if params.environ is not None:
                return login_shell.parse_environ(params.environ), []
            if params.path or environment.LOGIN_SHELLS not in own:
                return own | ({"PATH": params.path} if params.path else {}), []
        given = {} if remote else login_shell.parse_environ(params.environ or b"")
        env, warnings = await trio.to_thread.run_sync(login_environment, own, given)
        return env | ({"PATH": params.path} if params.path else {}), warnings

    def _open(self, params: AgentSpawn, site: Site, env: dict[str, str]) -> TabState:
        project_id = params.project if is_id(params.project) else "0"
        name = params.project if params.project and not is_id(params.project) else None
        cwd, argv = site.cwd, params.argv
        # A program that is not there fails now, and not after the prelude. That may build a path.
        may_run = "/" in argv[0] or shutil.which(argv[0], path=env.get("PATH", os.defpath))
        prelude = site.prelude if may_run else ()
        request = TabOpen(project_id, cwd, [*prelude, *argv], title=params.name, activate=False)
        asked_in = (
            None if params.project else os.path.abspath(os.path.expanduser(params.cwd or "~"))
        )
        tab = self._tabs.open(request, env, project_name=name, belongs_to=asked_in)
        tab.spawned = True
        if prelude:
            self._tabs.running[tab.wire.id].opened_with = argv
            tab.runs_shell = environment.is_interactive_shell(argv)
            status = self._reactor.status(tab, "process")
            status.move(status.claim(PRELUDE_SOURCE, "", None, None), State.WORKING)
        if not tab.runs_shell:
            program = one_line(os.path.basename(argv[0]), MAX_NAME_CHARS)
            brand = _brand_of(program)
            launch = Launch([program, *(brand.resume.kept(argv) if brand else ())], cwd)
            if prelude:
                self._after_prelude.put(tab.wire.id, launch)
            else:
                self._record(tab, launch)
        return tab

    def _record(self, tab: TabState, launch: Launch) -> None:
        brand = _brand_of(program := launch.command[0])
        self._reactor.status(tab).new_agent(brand.name if brand else program).launch = launch

    def _on_report(self, changed: AgentReportChanged, host: str) -> None:
        if host != LOCAL or not (launch := self._after_prelude.get(changed.tab_id)):
            return
        if not (changed.ownership and changed.ownership.source == PRELUDE_SOURCE):
            self._after_prelude.drop(changed.tab_id)
            tab = self._reactor.workspace.tabs.get(changed.tab_id)
            if tab and tab.spawned and not tab.agent_id:
                self._record(tab, launch)

    def _on_closed(self, closed: TabClosed, host: str) -> None:
        if host == LOCAL:
            self._after_prelude.drop(closed.tab_id)


def _directory(params: AgentSpawn) -> str:
    return os.path.expanduser(params.cwd or "~")


def _brand_of(program: str) -> Brand | None:
    return next((it for it in BRANDS.values() if program in it.programs), None)


def login_environment(
    own: dict[str, str], given: dict[str, str]
) -> tuple[dict[str, str], list[str]]:
    """Asked afresh each time, since any file that the rc files read may have changed.

    The `given` variables, which are a caller's, go over the login shell's.
    """
    try:
        env, doubt = login_shell.capture(own)
    except RoostError as error:
        problem = "nothing was started, since the login environment could not be read"
        raise RoostError("failed", f"{problem}: {error.message}") from None
    warnings = [f"the login environment may be incomplete: {doubt}"] if doubt else []
    accounts = {name for brand in BRANDS.values() for name in brand.account_variables}
    if lost := sorted(accounts & own.keys() - env.keys() - given.keys()):
        warnings.append(
            f"the daemon has {', '.join(lost)}, but the login shell and this tab do not"
        )
    # roostd's own commands may be in either.
    path = [*os.get_exec_path(env), str(Path.home() / ".local/bin"), *os.get_exec_path(own)]
    path[:0] = os.get_exec_path(given) if "PATH" in given else []
    return env | given | {"PATH": os.pathsep.join(dict.fromkeys(path))}, warnings
