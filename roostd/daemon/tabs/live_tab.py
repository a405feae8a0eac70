"""A running tab: turns what its program prints into signals for the core."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from math import inf

import psutil

from roost_protocol import RoostError, events
from roost_protocol.limits import MAX_EFFECT_BYTES, MAX_TITLE_CHARS
from roost_protocol.ref import Ref
from roostd import settings
from roostd.brands import BRANDS, Brand
from roostd.brands.input_box import View
from roostd.brands.programs import brand_run_by
from roostd.brands.screen import Reading, read_screen
from roostd.core import projection
from roostd.core.agent import Agent, State
from roostd.core.model import Process, TabState
from roostd.core.signals import process as process_signals
from roostd.core.signals.terminal import ProgramStatus, take_program_status
from roostd.core.status import Status
from roostd.daemon.reactor import FIRST, Reactor
from roostd.system.loop import Debounce
from roostd.terminal import environment, osc, processes, program_status, shell
from roostd.terminal.command_lines import CommandLines
from roostd.terminal.pump import Pump
from roostd.terminal.screen import Screen

# The terminal's modes are sampled this long after any activity, so an idle tab costs nothing.
SETTLE_SECONDS = 0.2
# Before that sample, the rest of a frame is read. Linux's PTY holds about this much, so more is a
# flood, and following that would hold up every request.
SETTLE_BYTES = 20 * 1024
SNAPSHOT_SECONDS = 3.0
IDLE_SECONDS = 5.0
# What ends this soon after a key was ended by the user.
BY_HAND_SECONDS = 3.0
MAX_LAST_KEYS = 16


@dataclass
class Terminals:
    """The running tabs. Each list is of those to call, inside an `apply`."""

    reactor: Reactor
    running: dict[str, "LiveTab"] = field(default_factory=dict)
    # Before keys from a client go in.
    on_typed: list[Callable[["LiveTab", bytes], None]] = field(default_factory=list)
    # A person, not a script, has pressed a key in some tab.
    on_key: list[Callable[[], None]] = field(default_factory=list)
    # A moment after output or keys.
    on_settled: list[Callable[["LiveTab"], None]] = field(default_factory=list)
    # Before a tab whose program did not survive gets a new shell.
    on_reopening: list[Callable[[TabState], None]] = field(default_factory=list)
    # The user wants to see this seat's agent.
    on_jump: list[Callable[[TabState], None]] = field(default_factory=list)
    # The tabs, here or on a host, that each client is showing to its user, and one that now is.
    views: dict[object, set[Ref]] = field(default_factory=dict)
    on_viewed: list[Callable[[Ref], None]] = field(default_factory=list)

    def look_again(self) -> None:
        """As if each tab had written."""
        for live in self.running.values():
            live.settle_soon()

    def live(self, tab_id: str) -> "LiveTab":
        self.reactor.workspace.tab(tab_id)
        if tab_id not in self.running:
            raise RoostError("shutting-down", "the daemon is stopping")
        return self.running[tab_id]

    def take_output(self, tab_id: str, arrived: float) -> None:
        if (live := self.running.get(tab_id)) and live.read_at <= arrived:
            live.read_at = time.monotonic()
            live.pump.drain()


class LiveTab:
    def __init__(
        self,
        terminals: Terminals,
        tab: TabState,
        master: int,
        saved: Screen | None,
        keep_screen: Callable[[], object],
    ) -> None:
        self.tab, self.id = tab, tab.wire.id
        self.closed = False
        self._terminals, self._reactor, self._keep_screen = (
            terminals,
            terminals.reactor,
            keep_screen,
        )
        loop = self._reactor.loop
        self._settle = Debounce(loop, SETTLE_SECONDS, self._on_settled)
        self._snapshot = Debounce(loop, SNAPSHOT_SECONDS, self.save_screen)
        # As the program set it, even if the user has named the tab.
        self.program_title = ""
        scrollback = int(settings.load().number("scrollback-rows"))
        self.pump = Pump(loop, master, tab.cols, tab.rows, self, saved, scrollback)
        self._idle = Debounce(loop, IDLE_SECONDS, self._on_idle)
        self.typed_at: float | None = None
        self.began_at, self.last_keys = time.monotonic(), b""
        # It was stored, and its shell is a new one.
        self.reopened = False
        # The token of a prompt that we are typing. The next daemon could not take up half a paste.
        self.pasting: str | None = None
        # How its agent was started. These may hold a prompt or a secret, and are never stored.
        self.command_lines = CommandLines()
        self.opened_with: list[str] = []
        self.opened_path = ""
        self._shell_key = ""
        # Its shell has the terminal only until we have typed the agent's resume command.
        self.resuming = False
        self.read_at = self.settled_at = self._snapshot_at = 0.0
        self._foreground = 0
        # The OSC 7501 reports from while there was no daemon, until the spool has been applied.
        self._gap_reports: list[ProgramStatus] | None = None
        self.hooked_in_gap = False
        self._settle.request()

    @property
    def agent(self) -> Agent | None:
        return self._reactor.workspace.agents.by_id.get(self.tab.agent_id)

    def status(self) -> Status:
        return self._reactor.status(self.tab)

    def type(self, data: bytes) -> None:
        for listener in self._terminals.on_typed:
            listener(self, data)
        if self.tab.runs_shell and self.tab.child and self.pump.foreground() == self.tab.child.pid:
            self.command_lines.take_keys(data)
        self.pump.write(data)
        self.last_keys = (self.last_keys + data[-MAX_LAST_KEYS:])[-MAX_LAST_KEYS:]
        self.typed_at, self.tab.had_input = time.monotonic(), True
        self.tab.wire.last_active = int(time.time())
        self._settle.request()

    def note_key(self) -> None:
        """What was just typed came from a person."""
        self.tab.typed_in = True
        for listener in self._terminals.on_key:
            listener()

    def enter(self, command: str) -> None:
        """Run a command of our own at its shell."""
        keys = command.encode() + b"\r"
        self.command_lines.take_keys(keys)
        self.pump.write(keys)

    def text(self) -> str:
        return "\n".join(self.pump.screen.text(0, self.pump.screen.rows))

    def view(self) -> View:
        screen = self.pump.screen
        column, row, shows, _ = screen.cursor()
        # The cell under the cursor is left out, since an agent may draw its own cursor there.
        ahead = [cell for cell in screen.cells(row, 1)[0].cells[column + 1 :] if cell.text.strip()]
        faint = bool(ahead) and all(cell.style.faint for cell in ahead)
        return View([it.rstrip() for it in screen.text(0, screen.rows)], row, column, shows, faint)

    def brand(self) -> Brand | None:
        """Of the agent that has the terminal. Some report nothing until their first prompt."""
        agent = self.agent if self.agent and self.agent.present else self._starting_agent()
        known = BRANDS.get(agent.source) if agent else None
        return known or brand_run_by(self.foreground_command())

    def _starting_agent(self) -> Agent | None:
        """One that we resumed. Its launcher may have become a program of any name."""
        for agent in self._reactor.workspace.agents.live_in(self.id):
            if agent.state is State.STARTING:
                if process_signals.holds_terminal(agent, self.pump.foreground()):
                    return agent
        return None

    def reading(self) -> Reading:
        """What its brand's screen rules find now."""
        brand = self.brand()
        return read_screen(brand.screen if brand else (), self.view(), self.program_title)

    def shell_has_terminal(self) -> bool:
        child = self.tab.child
        if not self.tab.runs_shell or child is None or self.pump.foreground() != child.pid:
            return False
        return self.a_shell_reads()  # Unless it has become something else, by `exec`.

    def a_shell_reads(self) -> bool:
        """Any shell: the tab's own, a nested one, or one that a wrapper script has become."""
        return environment.is_interactive_shell(self.foreground_command())

    def foreground_command(self) -> list[str]:
        return processes.command_of(self.pump.foreground())

    def resize(self, cols: int, rows: int) -> None:
        self.pump.resize(cols, rows)
        self.tab.cols, self.tab.rows = cols, rows
        self._settle.request()
        self._reactor.workspace.save(self.tab)

    def just_typed_in(self) -> bool:
        return self.typed_at is not None and time.monotonic() - self.typed_at < BY_HAND_SECONDS

    def replay_gap(self, output: bytes) -> None:
        self._gap_reports = []
        self.pump.feed(output)

    def settle_soon(self) -> None:
        self._settle.request()

    def finish_gap(self) -> None:
        """How the two kinds of signal interleaved is lost. Where hooks told the story, only the
        terminal's last word can add to it."""
        reports, self._gap_reports = self._gap_reports or [], None
        for record in reports[-1:] if self.hooked_in_gap else reports:
            take_program_status(self.status(), record, self._job())

    def save_screen(self, *, portable: bool = False) -> None:
        self._snapshot.cancel()
        self._snapshot_at = time.monotonic()
        with suppress(OSError):  # The next daemon can still ask for a redraw.
            self.pump.checkpoint.renew(self.pump.screen, portable=portable)
            self._keep_screen()

    def close(self, code: int) -> None:
        self.closed = True
        for timer in (self._settle, self._snapshot, self._idle):
            timer.cancel()
        self.pump.close(code)

    def on_output(self, sequences: list[bytes], rang: bool) -> None:
        self._settle.request()
        said = [osc.parse(body) for body in sequences]
        can_wait = not any(isinstance(it, osc.ProgramStatus) for it in said)
        with self._reactor.apply(arrived=FIRST, can_wait=can_wait):
            self.follow_foreground()
            for sequence in said:
                self._take(sequence)
            if rang:
                self._reactor.workspace.changes.emit(events.TabEffect(self.id, "bell"))

    def _take(self, sequence: object) -> None:
        workspace, tab, status = self._reactor.workspace, self.tab, self.status()
        match sequence:
            case osc.Mark(mark):
                process_signals.take_mark(status, mark, self.pump.foreground())
                if mark[:1] in ("A", "D"):
                    self.command_lines.take_prompt()
                if (line := osc.command_in(mark)) is not None and self._runs_fish():
                    self.command_lines.take_unsigned(line)
            case osc.Command(key) if key and key == self._key_of_shell():
                self.command_lines.take_signed(sequence)
            case osc.ProgramStatus(text) if record := program_status.parse(text):
                if self._gap_reports is None:
                    take_program_status(status, record, self._job())
                else:
                    self._gap_reports.append(record)
            case osc.Title(title):
                self.program_title = title[:MAX_TITLE_CHARS]
                workspace.set_title(tab, title, by_user=False)
            case osc.Directory(path):
                workspace.set_cwd(tab, path)
                workspace.set_title(tab, "", by_user=False)
            case osc.Notice(title, text) if not projection.agent_drives(tab.wire):
                workspace.give_notice(tab, title, text, status.now)
            case osc.Clipboard() | osc.LostCopy():
                self._pass_on(sequence)

    def _pass_on(self, copy: osc.Clipboard | osc.LostCopy) -> None:
        for viewer in self.pump.viewers[:]:
            viewer.copied(copy)
        if isinstance(copy, osc.Clipboard) and len(copy.data) <= MAX_EFFECT_BYTES:
            effect = events.TabEffect(self.id, "clipboard-write", copy.data, copy.target)
            self._reactor.workspace.changes.emit(effect)

    def follow_foreground(self) -> None:
        """A shell prints whenever the terminal changes hands, so this needs no polling."""
        foreground, owner = self.pump.foreground(), self.agent
        changed, self._foreground = foreground != self._foreground, foreground
        if owner and owner.job and owner.state is not State.ENDED:
            changed |= (foreground == owner.job.pid) != owner.present
        if changed:
            process_signals.take_foreground(self.status(), foreground)

    def _runs_fish(self) -> bool:
        command = processes.command_of(self.tab.child.pid) if self.tab.child else []
        return bool(command) and command[0].endswith("fish")

    def _key_of_shell(self) -> str:
        """From the environment that it began with, which the next daemon can read too."""
        if not self._shell_key and self.tab.child:
            with suppress(psutil.Error, OSError):
                began_with = psutil.Process(self.tab.child.pid).environ()
                self._shell_key = began_with.get(shell.KEY_VARIABLE, "")
        return self._shell_key

    def _job(self) -> Process | None:
        foreground, child = self.pump.foreground(), self.tab.child
        return None if child and child.pid == foreground else processes.identify(foreground)

    def _on_settled(self) -> None:
        self.settled_at = time.monotonic()
        if self._reactor.stopping:
            return
        checkpoint = self.pump.checkpoint
        checkpoint.append()
        if checkpoint.outdated and time.monotonic() > self._snapshot_at + SNAPSHOT_SECONDS:
            self.save_screen()
        elif checkpoint.outdated:
            self._snapshot.request()
        self._idle.postpone()
        self._reactor.take_hooks(inf)
        self.pump.drain(SETTLE_BYTES)
        with self._reactor.apply(arrived=FIRST, can_wait=True):
            self._sample_terminal()
            for listener in self._terminals.on_settled:
                listener(self)

    def _on_idle(self) -> None:
        """A shell prints first, and may hand the terminal on or hide input after it has settled."""
        if not self._reactor.stopping:
            with self._reactor.apply(self.id, can_wait=True):
                self._sample_terminal()
        self.pump.screen.compress()

    def _sample_terminal(self) -> None:
        self.follow_foreground()
        self._reactor.workspace.set_password_input(self.tab, self.pump.hides_input())
