"""Open, adopt and close the tabs' processes, through the keeper."""

import logging
import os
import signal
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from roost_protocol import RoostError
from roost_protocol.ops.session import Colors
from roost_protocol.ops.tabs import TabOpen
from roost_protocol.shapes import Project
from roost_protocol.text import plain
from roostd.core import restore
from roostd.core.model import Process, TabState
from roostd.core.signals import process as process_signals
from roostd.daemon.tabs import hung_up
from roostd.daemon.tabs.live_tab import LiveTab, Terminals
from roostd.system import launch
from roostd.terminal import checkpoint, environment, processes, shell
from roostd.terminal.keeper_link import KeeperLink, KeeperLost

log = logging.getLogger(__name__)

DEFAULT_SIZE = (120, 40)
KILL_AFTER_SECONDS = 3.0
KEEPER_RETRY_SECONDS = 1.0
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
        self.keeper = self._meet_keeper()
        self._reactor.on_exit.append(self._on_exit)

    def start(self) -> None:
        """Adopt the tabs that the keeper holds, and reopen the other stored ones as shells."""
        hung_up.bring_back(self._reactor, rebooted=not self.keeper.crashes and not self.keeper.tabs)
        for tab_id in self.keeper.tabs:
            self._adopt(tab_id)
        for tab in list(self._workspace.tabs.values()):
            if tab.wire.id not in self.running:
                self._reopen(tab)

    def finish_start(self) -> None:
        """Call it once the hooks from while there was no daemon have been applied."""
        for tab_id in self.keeper.tabs:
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
    ) -> TabState:
        """`base_env` takes the place of the daemon's environment.

        A project is made only once the program runs, so that a failure leaves nothing.
        """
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
            project = project or workspace.create_project("", cwd, now)
        except RoostError:
            self._release(tab_id)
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

    def dismiss_keeper(self, *, restart: bool) -> None:
        self._reactor.loop.forget(self.keeper.socket.fileno())
        with suppress(KeeperLost):
            self.keeper.call("goodbye", restart=restart)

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
        # `client-bridge` keeps this link on the agent that the newest connection forwards.
        forwarded = self.home.socket.with_name("agent.sock")
        if environment.LOGIN_SHELLS in env or (
            forwarded.is_symlink() and "SSH_AUTH_SOCK" not in env
        ):
            env["SSH_AUTH_SOCK"] = str(forwarded)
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
        if self.keeper.is_lost():
            self._replace_keeper()
        reply, _, master = self.keeper.call(
            "spawn", tab=tab_id, argv=argv, env=env, cwd=cwd, cols=size[0], rows=size[1]
        )
        if master is None:
            self._release(tab_id)
            raise RoostError("busy", "the daemon is out of file descriptors: close some tabs")
        return master, processes.identify(reply["pid"]) or Process(reply["pid"], 0)

    def _run(
        self, tab: TabState, master: int, child: Process, saved: bytes | None = None
    ) -> LiveTab:
        tab.child = child
        self._workspace.save(tab)
        live = self.running[tab.wire.id] = LiveTab(
            self.terminals, tab, master, saved, lambda fd: self.keeper.call("keep", fd, tab=live.id)
        )
        if self.home.test_mode:
            live.pump.captured = bytearray()
        if colors := self.colors.get(""):
            live.pump.set_colors(colors.foreground, colors.background)
        self._reactor.watch(child)
        return live

    def _adopt(self, tab_id: str) -> None:
        workspace = self._workspace
        reply, gap, master = self.keeper.call("take", tab=tab_id)
        assert master is not None
        tab = workspace.tabs.get(tab_id) or self._recover(tab_id, reply["pid"])
        known = tab.child if tab.child and tab.child.pid == reply["pid"] else None
        child = known or processes.identify(reply["pid"]) or Process(reply["pid"], 0)
        kept = self.keeper.call("fetch", tab=tab_id)[2]
        saved = None if kept is None else checkpoint.recover(kept, tab.cols, tab.rows)
        live = self._run(tab, master, child, saved)
        live.replay_gap(gap)
        # What a daemon had read just before it died is lost.
        if (
            self.keeper.crashes or reply["overflowed"] or not saved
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
            self._run(tab, *self._spawn(wire.id, [], wire.cwd, (tab.cols, tab.rows)))
        except RoostError as error:
            log.warning("cannot reopen tab %s: %s", wire.id, error.message)
            self._workspace.close_tab(tab)

    def _on_exit(self, process: Process) -> None:
        agents = self._workspace.agents
        ran_in = {agent.tab_id for agent in agents.live.values() if agent.watched == process}
        for live in [it for it in self.running.values() if it.tab.child == process]:
            with self._reactor.apply(live.id):
                self._hang_up(live, exited=True)
                self._workspace.close_tab(live.tab)
        for tab_id in ran_in & self.running.keys():
            with self._reactor.apply(tab_id):
                live = self.running[tab_id]
                for agent in agents.live_in(tab_id):
                    if agent.watched == process:
                        process_signals.take_exit(self._reactor.status(live.tab), agent)
                        agents.keep_screen(agent, live.text(), live.tab)

    def _hang_up(self, live: LiveTab, *, exited: bool = False) -> None:
        del self.running[live.id]
        code = self._release(live.id)
        if code is not None and code < 0:
            code = 128 - code  # As a shell would give it.
        if exited:
            hung_up.keep_if_hung_up(self._reactor, live, code or 0)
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

    def _release(self, tab_id: str) -> int | None:
        try:
            code: int | None = self.keeper.call("release", tab=tab_id)[0]["code"]
        except RoostError:
            return None
        return code

    def restart_with(self, python: str) -> None:
        self.keeper.call("hello", **self._how_to_restart(python))

    def _how_to_restart(self, python: str = sys.executable) -> dict[str, Any]:
        return {
            "argv": launch.daemon_command(python),
            "env": dict(os.environ),
            "output": str(self.home.state_dir / launch.OUTPUT_FILE),
        }

    def _meet_keeper(self) -> KeeperLink:
        path = self.home.socket.with_name("keeper.sock")
        keeper = KeeperLink(path, self.home.file_limit, self._how_to_restart())
        self._reactor.loop.when_readable(keeper.socket.fileno(), self._check_keeper)
        return keeper

    def _check_keeper(self) -> None:
        if self.keeper.is_lost():
            try:
                self._replace_keeper()
            except RoostError as error:
                log.warning("cannot replace the keeper: %s", error.message)
                self._reactor.loop.call_later(KEEPER_RETRY_SECONDS, self._check_keeper)

    def _replace_keeper(self) -> None:
        log.warning("the keeper has gone; handing %d tabs to a new one", len(self.running))
        old = self.keeper
        self._reactor.loop.forget(old.socket.fileno())
        self.keeper = self._meet_keeper()
        old.socket.close()
        # A keeper that was only slow still holds tabs, and has begun to read them.
        for tab_id in self.keeper.tabs:
            _, gap, master = self.keeper.call("take", tab=tab_id)
            if master is not None:
                os.close(master)
            if tab_id in self.running:
                self.running[tab_id].pump.feed(gap)
            else:
                self._release(tab_id)
        for tab_id, live in self.running.items():
            if live.tab.child and tab_id not in self.keeper.tabs:
                self.keeper.call("adopt", live.pump.channel.fd, tab=tab_id, pid=live.tab.child.pid)
                live.save_screen()


def first_directory(*candidates: str | None) -> str:
    for path in (*candidates, "~"):
        path = os.path.expanduser(path) if path and "\0" not in path else ""
        if os.path.isabs(path) and os.path.isdir(path) and os.access(path, os.X_OK):
            if plain(path) == path:
                return os.path.normpath(path)
    return "/"
