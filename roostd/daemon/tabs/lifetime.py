"""Open, adopt and close the tabs' processes, through the keeper."""

import logging
import os
import signal
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import trio

from roost_protocol import RoostError, paths
from roost_protocol.ops.session import Colors
from roost_protocol.ops.tabs import TabOpen
from roost_protocol.shapes import Project
from roost_protocol.text import plain
from roostd.core import restore
from roostd.core.model import Process, TabState
from roostd.core.signals import process as process_signals
from roostd.daemon.tabs import homes, hung_up
from roostd.daemon.tabs.keeping import Keeping
from roostd.daemon.tabs.live_tab import LiveTab, Terminals
from roostd.system import launch, limits
from roostd.terminal import checkpoint, environment, processes, shell
from roostd.terminal.screen import Screen

log = logging.getLogger(__name__)

DEFAULT_SIZE = (120, 40)
KILL_AFTER_SECONDS = 3.0
EXIT_STATUS_SECONDS = 5.0
# A tab is refused unless this many are free, so that a client can always come and close one.
SPARE_DESCRIPTORS = 16
UNKNOWN_EXIT = -1


class Home(NamedTuple):
    """The daemon that the tabs belong to."""

    state_dir: Path
    socket: Path
    hook_script: Path
    file_limit: int
    test_mode: bool


class Tabs:
    def __init__(
        self, terminals: Terminals, home: Home, wire: Callable[[Mapping[str, str]], dict[str, str]]
    ) -> None:
        """`wire` gives an environment the variables that load our hooks into an agent."""
        self.terminals, self.home, self._wire = terminals, home, wire
        self._reactor, self._workspace = terminals.reactor, terminals.reactor.workspace
        self.running = terminals.running
        self.colors = self._reactor.table("colors", Colors)
        socket, output = home.socket.with_name("keeper.sock"), home.state_dir / launch.OUTPUT_FILE
        self.keeping = Keeping(terminals, socket, output, home.file_limit)
        self._reactor.on_exit.append(self._on_exit)

    def start(self) -> None:
        """Adopt the tabs that the keeper holds, and reopen the other stored ones as shells."""
        hung_up.bring_back(
            self._reactor, rebooted=not self.keeping.link.crashes and not self.keeping.link.tabs
        )
        for tab_id in self.keeping.link.tabs:
            self._adopt(tab_id)
        for tab in list(self._workspace.tabs.values()):
            if tab.wire.id not in self.running:
                self._reopen(tab)

    def finish_start(self) -> None:
        """Call it once the hooks from while there was no daemon have been applied."""
        for tab_id in self.keeping.link.tabs:
            self.running[tab_id].finish_gap()
            self._reactor.loop.call_later(1, partial(self._reactor.wake, tab_id))
        for agent in self._workspace.agents.live.values():
            if agent.watched:
                self._reactor.watch(agent.watched)
        if not self._workspace.projects:
            with suppress(RoostError):
                self.open(TabOpen())

    def open(
        self,
        request: TabOpen,
        base_env: Mapping[str, str] | None = None,
        project_name: str | None = None,
        belongs_to: str | None = None,
    ) -> TabState:
        """`base_env` takes the place of the daemon's environment. `belongs_to` is a directory,
        whose project the tab joins.

        A project is made only once the program runs, so that a failure leaves nothing. Once the
        daemon serves, wait for `keeping.wait_ready` first.
        """
        if self._reactor.stopping:
            raise RoostError("shutting-down", "the daemon is stopping")
        workspace, now = self._workspace, time.time()
        project: Project | None = next(iter(workspace.projects.values()), None)
        if request.project_id != "0":
            project = workspace.project(request.project_id)
        borrowed = self.directory_of(request.cwd_from_tab) if request.cwd_from_tab else None
        cwd = first_directory(borrowed, request.cwd, project.cwd if project else None)
        size = (request.cols or DEFAULT_SIZE[0], request.rows or DEFAULT_SIZE[1])
        tab_id = workspace.next_tab_id()
        master, child = self._spawn(tab_id, request.argv, cwd, size, base_env)
        try:
            if project_name is not None:
                project = workspace.ensure_project(project_name, cwd, now)[0]
            elif belongs_to or project is None:
                project = homes.project_for(workspace, belongs_to or cwd, now)
        except RoostError:
            self.keeping.release(tab_id)
            os.close(master)
            self._end(child)
            raise
        tab = workspace.open_tab(tab_id, project, cwd, request.title, size, now)
        tab.runs_shell = not request.argv or environment.is_interactive_shell(request.argv)
        if request.activate is not False or workspace.selection.tab_id == "0":
            workspace.select(tab.wire)
        live = self._run(tab, master, child)
        live.opened_with = request.argv
        live.opened_path = (os.environ if base_env is None else base_env).get("PATH", os.defpath)
        return tab

    async def open_when_ready(self, request: TabOpen, project_name: str | None) -> LiveTab:
        await self.keeping.wait_ready()
        with self._reactor.apply():
            return self.running[self.open(request, project_name=project_name).wire.id]

    def close(self, tab: TabState) -> None:
        self._hang_up(self.terminals.live(tab.wire.id))
        self._workspace.close_tab(tab)

    def close_project(self, project: Project) -> None:
        for wire in project.tabs:
            self._hang_up(self.terminals.live(wire.id))
        self._workspace.delete_project(project)

    def hang_up_all(self) -> dict[str, Process]:
        children = {live.id: live.tab.child for live in self.running.values() if live.tab.child}
        for live in list(self.running.values()):
            self._hang_up(live)
        return children

    def hand_over(self, *, portable: bool) -> None:
        """Stop reading, so that the saved screens and the keeper's buffers miss nothing."""
        for live in self.running.values():
            live.pump.channel.set_reading(False)
            live.save_screen(portable=portable)

    def directory_of(self, tab_id: str) -> str | None:
        if (live := self.running.get(tab_id)) is None:
            return None
        pids = (live.pump.foreground(), live.tab.child.pid if live.tab.child else 0)
        found = [processes.cwd_of(pid) for pid in pids if pid > 0] + [live.tab.wire.cwd]
        return next((path for path in found if path and os.path.isdir(path)), None)

    def note_directories(self) -> None:
        """Ask the kernel where each child is, for the shells that never say."""
        for live in self.running.values():
            tab = live.tab
            if tab.child and (cwd := processes.cwd_of(tab.child.pid)) and os.path.isdir(cwd):
                if os.path.realpath(tab.wire.cwd) != cwd:
                    self._workspace.set_cwd(tab, plain(cwd))

    def own_environment(self) -> dict[str, str]:
        env = dict(os.environ)
        # Clients, and `client-bridge`, keep this link on the newest login's agent.
        may_come = environment.LOGIN_SHELLS in env and "SSH_AUTH_SOCK" not in env
        if may_come or os.path.islink(paths.agent_link()):
            env["SSH_AUTH_SOCK"] = paths.agent_link()
        return env

    def _spawn(
        self,
        tab_id: str,
        argv: list[str],
        cwd: str,
        size: tuple[int, int],
        base_env: Mapping[str, str] | None = None,
    ) -> tuple[int, Process]:
        socket, hook = str(self.home.socket), str(self.home.hook_script)
        base_env = self.own_environment() if base_env is None else base_env
        env = self._wire(environment.tab_environment(base_env, tab_id, cwd, socket, hook))
        argv, env = shell.integrate(argv or environment.default_shell(os.environ), env)
        if not _has_descriptors(SPARE_DESCRIPTORS):
            raise RoostError("busy", limits.NO_DESCRIPTORS)
        reply, _, master = self.keeping.link.call(
            "spawn", tab=tab_id, argv=argv, env=env, cwd=cwd, cols=size[0], rows=size[1]
        )
        assert master is not None
        return master, processes.identify(reply["pid"]) or Process(reply["pid"], 0)

    def _run(
        self, tab: TabState, master: int, child: Process, saved: Screen | None = None
    ) -> LiveTab:
        tab.child = child
        self._workspace.save(tab)
        live = self.running[tab.wire.id] = LiveTab(
            self.terminals, tab, master, saved, partial(self.keeping.keep_screen, tab.wire.id)
        )
        if self.home.test_mode:
            live.pump.captured = bytearray()
        if colors := self.colors.get(""):
            live.pump.set_colors(colors.foreground, colors.background)
        self._reactor.watch(child)
        return live

    def _adopt(self, tab_id: str) -> None:
        workspace = self._workspace
        reply, gap, master = self.keeping.link.call("take", tab=tab_id)
        assert master is not None
        tab = workspace.tabs.get(tab_id) or self._recover(tab_id, reply["pid"])
        known = tab.child if tab.child and tab.child.pid == reply["pid"] else None
        child = known or processes.identify(reply["pid"]) or Process(reply["pid"], 0)
        kept = self.keeping.link.call("fetch", tab=tab_id)[2]
        saved = None if kept is None else checkpoint.recover(kept, tab.cols, tab.rows)
        live = self._run(tab, master, child, saved)
        live.replay_gap(gap)
        # Now, or every tab's history would be at its full size at once.
        live.pump.screen.compress()
        # What a daemon had read just before it died is lost.
        if (
            self.keeping.link.crashes or reply["overflowed"] or not saved
        ) and not live.shell_has_terminal():
            live.pump.ask_for_redraw(self._reactor.loop)

    def _recover(self, tab_id: str, pid: int) -> TabState:
        """Make a place for a running tab that the store knows nothing of."""
        workspace, now = self._workspace, time.time()
        cwd = first_directory(processes.cwd_of(pid))
        workspace.selection.last_tab = max(workspace.selection.last_tab, int(tab_id))
        project, _ = workspace.ensure_project("Recovered", cwd, now)
        tab = workspace.open_tab(tab_id, project, cwd, "", DEFAULT_SIZE, now)
        if workspace.selection.tab_id == "0":
            workspace.select(tab.wire)
        return tab

    def _reopen(self, tab: TabState) -> None:
        process_signals.take_tab_end(self._reactor.status(tab), None, exited=False)
        restore.blank(tab)
        for listener in self.terminals.on_reopening:
            listener(tab)
        wire = tab.wire
        wire.cwd = first_directory(wire.cwd, self._workspace.projects[wire.project_id].cwd)
        tab.runs_shell = True
        try:
            self._run(
                tab, *self._spawn(wire.id, [], wire.cwd, (tab.cols, tab.rows))
            ).reopened = True
        except RoostError as error:
            log.warning("cannot reopen tab %s: %s", wire.id, error.message)
            hung_up.keep(self._reactor, tab, "no shell")
            self._workspace.close_tab(tab)

    def _on_exit(self, process: Process) -> None:
        agents = self._workspace.agents
        ran_in = {agent.tab_id for agent in agents.live.values() if agent.watched == process}
        for live in [it for it in self.running.values() if it.tab.child == process]:
            ran_in.discard(live.id)
            self._reactor.loop.spawn(partial(self._close_exited, live))
        for tab_id in ran_in & self.running.keys():
            with self._reactor.apply(tab_id):
                live = self.running[tab_id]
                for agent in agents.live_in(tab_id):
                    if agent.watched == process:
                        process_signals.take_exit(self._reactor.status(live.tab), agent)
                        agents.keep_screen(agent, live.text(), live.tab)

    async def _close_exited(self, live: LiveTab) -> None:
        with trio.move_on_after(EXIT_STATUS_SECONDS) as waited:
            await self.keeping.wait_ready()
        with self._reactor.apply(live.id):
            if not live.closed and not self._reactor.stopping:
                code = None if waited.cancelled_caught else self.keeping.release(live.id)
                hung_up.keep_if_hung_up(self._reactor, live, code or 0)
                self._hang_up(live, code, exited=True)
                self._workspace.close_tab(live.tab)

    def _hang_up(self, live: LiveTab, code: int | None = None, *, exited: bool = False) -> None:
        del self.running[live.id]
        self.keeping.release_soon(live.id)
        status = self._reactor.status(live.tab)
        for agent in process_signals.take_tab_end(status, code, exited=exited):
            self._workspace.agents.keep_screen(agent, live.text(), live.tab)
        live.close(UNKNOWN_EXIT if code is None else code)
        if live.tab.child:
            self._end(live.tab.child)

    def _end(self, child: Process) -> None:
        processes.signal_group(child, signal.SIGHUP)
        processes.signal_group(child, signal.SIGCONT)
        if processes.is_alive(child):
            kill = partial(processes.signal_group, child, signal.SIGKILL)
            self._reactor.loop.call_later(KILL_AFTER_SECONDS, kill)


def _has_descriptors(count: int) -> bool:
    with ExitStack() as held, suppress(OSError):
        for _ in range(count):
            held.callback(os.close, os.open(os.devnull, os.O_RDONLY))
        return True
    return False


def first_directory(*candidates: str | None) -> str:
    for path in (*candidates, "~"):
        path = os.path.expanduser(path) if path and "\0" not in path else ""
        if os.path.isabs(path) and os.path.isdir(path) and os.access(path, os.X_OK):
            if plain(path) == path:
                return os.path.normpath(path)
    return "/"
