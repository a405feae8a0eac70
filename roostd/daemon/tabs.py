"""Open, adopt and close the tabs' processes, through the keeper."""

import logging
import os
import signal
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from msgspec import structs

from roost_protocol import RoostError
from roost_protocol.ops.session import Colors
from roost_protocol.ops.tabs import TabOpen
from roost_protocol.shapes import Project
from roost_protocol.text import plain
from roostd.core import restore, shell_rules
from roostd.core.model import Process, TabState
from roostd.daemon import reboot
from roostd.daemon.live_tab import LiveTab
from roostd.daemon.store import Records
from roostd.system import launch
from roostd.terminal import checkpoint, environment, processes, shell
from roostd.terminal.keeper_link import KeeperLink, KeeperLost

if TYPE_CHECKING:
    from roostd.daemon.daemon import Daemon

log = logging.getLogger(__name__)

DEFAULT_SIZE = (120, 40)
KILL_AFTER_SECONDS = 3.0
KEEPER_RETRY_SECONDS = 1.0
UNKNOWN_EXIT = -1
TAB_RECORDS: dict[str, type] = {"colors": Colors}


class Tabs:
    def __init__(self, daemon: "Daemon", records: Records, file_limit: int) -> None:
        self.colors: Colors | None = records["colors"].get("")
        self._daemon = daemon
        self._workspace = daemon.workspace
        self._file_limit = file_limit
        self.running: dict[str, LiveTab] = {}
        self.keeper = self._meet_keeper()

    def live(self, tab_id: str) -> LiveTab:
        self._workspace.tab(tab_id)
        if tab_id not in self.running:
            raise RoostError("shutting-down", "the daemon is stopping")
        return self.running[tab_id]

    def start(self, records: Records) -> None:
        """Adopt the tabs that the keeper holds, and reopen the other stored ones as shells."""
        workspace = self._workspace
        reboot.bring_back(
            self._daemon, records, rebooted=not self.keeper.crashes and not self.keeper.tabs
        )
        for tab_id in self.keeper.tabs:
            self._adopt(tab_id)
        adopted = list(self.running)
        for tab in list(workspace.tabs.values()):
            if tab.wire.id not in self.running:
                self._reopen(tab)
        reboot.resume_agents(
            self._daemon, [live for key, live in self.running.items() if key not in adopted]
        )
        self._daemon.intake.start()
        for tab_id in adopted:
            self.running[tab_id].finish_gap()
            self._daemon.loop.call_later(1, partial(self._daemon.wake, tab_id))
        for session in workspace.sessions:
            if not session.ended and (watched := session.process or session.job):
                self._daemon.watch(watched)
        if not workspace.projects:
            with suppress(RoostError):
                self.open(TabOpen())
        self._daemon.commit_and_save()

    def open(self, request: TabOpen, extra_env: Mapping[str, str] | None = None) -> TabState:
        workspace, now = self._workspace, time.time()
        project: Project | None = next(iter(workspace.projects.values()), None)
        if request.project_id != "0":
            project = workspace.project(request.project_id)
        borrowed = self.directory_of(request.cwd_from_tab) if request.cwd_from_tab else None
        cwd = first_directory(borrowed, request.cwd, project.cwd if project else None)
        size = (request.cols or DEFAULT_SIZE[0], request.rows or DEFAULT_SIZE[1])
        tab_id = workspace.next_tab_id()
        master, child = self._spawn(tab_id, request.argv, cwd, size, extra_env)
        project = project or workspace.create_project("", cwd, now)
        tab = workspace.open_tab(tab_id, project, cwd, request.title, size, now)
        tab.runs_shell = not request.argv or environment.is_interactive_shell(request.argv)
        if request.activate is not False or workspace.selection.tab_id == "0":
            workspace.select(tab.wire)
        self._run(tab, master, child)
        return tab

    def close(self, tab: TabState) -> None:
        self._hang_up(tab)
        self._workspace.close_tab(tab)

    def close_project(self, project: Project) -> None:
        for wire in project.tabs:
            self._hang_up(self._workspace.tab(wire.id))
        self._workspace.delete_project(project)

    def hang_up_all(self) -> dict[str, Process]:
        tabs = [live.tab for live in self.running.values()]
        for tab in tabs:
            self._hang_up(tab)
        return {tab.wire.id: tab.child for tab in tabs if tab.child}

    def hand_over(self, *, portable: bool) -> None:
        """Stop reading, so that the saved screens and the keeper's buffers miss nothing."""
        for live in self.running.values():
            live.pump.channel.set_reading(False)
            live.save_screen(portable=portable)

    def dismiss_keeper(self, *, restart: bool) -> None:
        self._daemon.loop.forget(self.keeper.socket.fileno())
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

    def _spawn(
        self,
        tab_id: str,
        argv: list[str],
        cwd: str,
        size: tuple[int, int],
        extra_env: Mapping[str, str] | None = None,
    ) -> tuple[int, Process]:
        daemon = self._daemon
        env = environment.tab_environment(
            os.environ, tab_id, cwd, str(daemon.socket_path), str(daemon.intake.spool.script)
        )
        # `client-bridge` keeps this link on the agent that the newest connection forwards.
        forwarded = daemon.run_dir / "agent.sock"
        if environment.LOGIN_SHELLS in os.environ or (
            forwarded.is_symlink() and "SSH_AUTH_SOCK" not in env
        ):
            env["SSH_AUTH_SOCK"] = str(forwarded)
        env |= daemon.wiring.for_tabs.environment(env) | dict(extra_env or {})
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
        live = self.running[tab.wire.id] = LiveTab(self._daemon, tab, master, saved)
        if self.colors:
            live.pump.set_colors(self.colors.foreground, self.colors.background)
        processes.watch_exit(self._daemon.loop, child, lambda: self._on_exit(live))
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
            live.pump.ask_for_redraw(self._daemon.loop)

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
        shell_rules.take_tab_end(self._daemon.status(tab))
        restore.blank(tab)
        wire = tab.wire
        wire.cwd = first_directory(
            tab.resume and tab.resume_cwd, wire.cwd, self._workspace.projects[wire.project_id].cwd
        )
        tab.runs_shell = True
        try:
            self._run(tab, *self._spawn(wire.id, [], wire.cwd, (tab.cols, tab.rows)))
        except RoostError as error:
            log.warning("cannot reopen tab %s: %s", wire.id, error.message)
            self._workspace.close_tab(tab)

    def _on_exit(self, live: LiveTab) -> None:
        if live.closed or self._daemon.stopping:
            return
        live.pump.drain()
        self._daemon.intake.drain()
        project = structs.replace(self._workspace.projects[live.tab.wire.project_id], tabs=[])
        hung_up = reboot.HungUp(
            structs.replace(live.tab, wire=structs.replace(live.tab.wire)), project
        )
        code = self._hang_up(live.tab)
        self._workspace.close_tab(live.tab)
        if reboot.was_hung_up(live, code):
            reboot.keep_for_a_while(self._daemon, hung_up)
        self._daemon.commit_and_save()

    def _hang_up(self, tab: TabState) -> int:
        """Return the child's exit status, as a shell would give it."""
        live = self.running.pop(tab.wire.id)
        shell_rules.take_tab_end(self._daemon.status(tab))
        code = self._release(tab.wire.id)
        code = UNKNOWN_EXIT if code is None else code if code >= 0 else 128 - code
        live.close(code)
        if child := tab.child:
            processes.signal_group(child, signal.SIGHUP)
            processes.signal_group(child, signal.SIGCONT)
            if processes.is_alive(child):
                self._daemon.loop.call_later(
                    KILL_AFTER_SECONDS, lambda: processes.signal_group(child, signal.SIGKILL)
                )
        return code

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
            "output": str(self._daemon.state_dir / launch.OUTPUT_FILE),
        }

    def _meet_keeper(self) -> KeeperLink:
        daemon = self._daemon
        keeper = KeeperLink(
            daemon.run_dir / "keeper.sock", self._file_limit, self._how_to_restart()
        )
        daemon.loop.when_readable(keeper.socket.fileno(), self._check_keeper)
        return keeper

    def _check_keeper(self) -> None:
        if self.keeper.is_lost():
            try:
                self._replace_keeper()
            except RoostError as error:
                log.warning("cannot replace the keeper: %s", error.message)
                self._daemon.loop.call_later(KEEPER_RETRY_SECONDS, self._check_keeper)

    def _replace_keeper(self) -> None:
        log.warning("the keeper has gone; handing %d tabs to a new one", len(self.running))
        old = self.keeper
        self._daemon.loop.forget(old.socket.fileno())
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
