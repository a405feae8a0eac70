"""A running tab: turns what its program prints into inputs for the core."""

import time
from contextlib import suppress
from typing import TYPE_CHECKING

from roost_protocol import RoostError, events
from roost_protocol.limits import MAX_TITLE_CHARS
from roostd.brands import BRANDS
from roostd.core import hook_rules, program_rules, program_status, prompting, report, shell_rules
from roostd.core.model import Process, Session, TabState
from roostd.daemon import reboot
from roostd.daemon.prompter import Prompter
from roostd.daemon.transcripts import TranscriptWatch
from roostd.system.loop import Debounce
from roostd.terminal import environment, osc, processes
from roostd.terminal.pump import Pump

if TYPE_CHECKING:
    from roostd.daemon.daemon import Daemon

# The terminal's modes are sampled this long after any activity, so an idle tab costs nothing.
SETTLE_SECONDS = 0.2
SNAPSHOT_SECONDS = 3.0
IDLE_SECONDS = 5.0
# What ends this soon after a key was ended by the user.
BY_HAND_SECONDS = 3.0
# A transcript may be written a little after the screen.
SECOND_LOOK_SECONDS = 0.5


class LiveTab:
    def __init__(
        self, daemon: "Daemon", tab: TabState, master: int, saved: bytes | None = None
    ) -> None:
        self.tab = tab
        self.closed = False
        self._daemon = daemon
        self._settle = Debounce(daemon.loop, SETTLE_SECONDS, self._on_settled)
        self._second_look = Debounce(daemon.loop, SECOND_LOOK_SECONDS, self._look_for_interrupt)
        self._transcript = TranscriptWatch()
        # As the program set it, even if the user has named the tab.
        self.program_title = ""
        self.pump = Pump(daemon.loop, master, tab.cols, tab.rows, self, saved)
        self.typed_at: float | None = None
        self.resuming = False
        self._foreground = 0
        # The OSC 7501 reports from while there was no daemon, until the spool has been applied.
        self._gap_reports: list[program_status.ProgramStatus] | None = None
        self.hooked_in_gap = False
        self._snapshot = Debounce(daemon.loop, SNAPSHOT_SECONDS, self.save_screen)
        self._snapshot_at = 0.0
        self._idle = Debounce(daemon.loop, IDLE_SECONDS, self._on_idle)
        self._lapse = Debounce(
            daemon.loop, reboot.SHUTDOWN_SECONDS, lambda: self.note_resume("", "")
        )
        self.prompter = Prompter(daemon, self)
        if daemon.test_mode:
            self.pump.captured = bytearray()
        self._settle.request()

    def type(self, data: bytes) -> None:
        # Keys for a dialog, or for the shell, leave nothing in an agent's input box.
        if self.tab.wire.agent_lifecycle != "waiting" and prompting.could_be_draft(data):
            outlasts_ctrl_z = self.tab.has_draft and self._owner_with_job() is not None
            self.tab.has_draft = outlasts_ctrl_z or not self.shell_has_terminal()
        self.pump.write(data)
        self.typed_at = time.monotonic()
        self.tab.wire.last_active = int(time.time())
        self._settle.request()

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
        self._daemon.workspace.save(self.tab)
        self._daemon.commit_and_save()

    def just_typed_in(self) -> bool:
        return self.typed_at is not None and time.monotonic() - self.typed_at < BY_HAND_SECONDS

    def note_resume(self, line: str, cwd: str) -> None:
        self._lapse.cancel()
        self.tab.resume, self.tab.resume_cwd = line, cwd
        self._daemon.workspace.save(self.tab)
        self._daemon.commit()

    def replay_gap(self, output: bytes) -> None:
        self._gap_reports = []
        self.pump.feed(output)

    def finish_gap(self) -> None:
        """How the two kinds of signal interleaved is lost. Where hooks told the story, only the
        terminal's last word can add to it."""
        reports, self._gap_reports = self._gap_reports or [], None
        for record in reports[-1:] if self.hooked_in_gap else reports:
            program_rules.take_program_status(self._daemon.status(self.tab), record, self._job())

    def save_screen(self, *, portable: bool = False) -> None:
        self._snapshot.cancel()
        self._snapshot_at = time.monotonic()
        with suppress(OSError, RoostError):  # The next daemon can still ask for a redraw.
            fd = self.pump.checkpoint.renew(self.pump.screen, portable=portable)
            self._daemon.tabs.keeper.call("keep", fd, tab=self.tab.wire.id)

    def close(self, code: int) -> None:
        self.closed = True
        for timer in (self._settle, self._second_look, self._snapshot, self._idle, self._lapse):
            timer.cancel()
        self.pump.close(code)

    def on_output(self, sequences: list[bytes], rang: bool) -> None:
        daemon = self._daemon
        if self._settle.pending is None:
            self._settle.request()
        self.follow_foreground()
        for body in sequences:
            self._take(body)
        if rang:
            daemon.changes.emit(events.TabEffect(self.tab.wire.id, "bell"))
        if sequences or daemon.changes.events:
            daemon.commit()

    def _take(self, body: bytes) -> None:
        workspace, tab = self._daemon.workspace, self.tab
        match osc.parse(body):
            case osc.Mark(mark):
                shell_rules.take_mark(self._daemon.status(tab), mark, self.pump.foreground())
            case osc.ProgramStatus(text) if record := program_status.parse(text):
                if self._gap_reports is not None:
                    self._gap_reports.append(record)
                    return
                program_rules.take_program_status(self._daemon.status(tab), record, self._job())
                self._daemon.commit_and_save()
            case osc.Title(title):
                self.program_title = title[:MAX_TITLE_CHARS]
                workspace.set_title(tab, title, by_user=False)
            case osc.Directory(path):
                workspace.set_cwd(tab, path)
                workspace.set_title(tab, "", by_user=False)
            case osc.Notice(title, text) if not report.agent_drives(tab.wire):
                workspace.notify(tab, title, text, time.time())
            case osc.Clipboard(target, data):
                effect = events.TabEffect(tab.wire.id, "clipboard-write", data, target)
                workspace.changes.emit(effect)

    def follow_foreground(self) -> None:
        """A shell prints whenever the terminal changes hands, so this needs no polling."""
        foreground = self.pump.foreground()
        changed, self._foreground = foreground != self._foreground, foreground
        if (owner := self._owner_with_job()) and owner.job:
            changed |= (foreground == owner.job.pid) != owner.present
        if changed:
            shell_rules.take_foreground(self._daemon.status(self.tab), foreground)

    def _owner_with_job(self) -> Session | None:
        """The owner, if it runs or is suspended in a job that we can follow."""
        owner = self._daemon.workspace.sessions.by_key.get(self.tab.session_key)
        return owner if owner and owner.job and not owner.exited else None

    def _job(self) -> Process | None:
        foreground, child = self.pump.foreground(), self.tab.child
        return None if child and child.pid == foreground else processes.identify(foreground)

    def _look_for_interrupt(self) -> None:
        status = self._daemon.status(self.tab)
        session = status.session
        if not session or not session.present or session.program_state or not session.open_turn:
            return
        agent = BRANDS.get(session.source)
        turn = status.workspace.turns.find(session.tab_id, session.open_turn)
        if agent and agent.interrupted_in and turn:
            if agent.interrupted_in(
                self._transcript.new_records(session.transcript), turn.started_at
            ):
                hook_rules.take_silent_interrupt(status, session)
                self._daemon.commit_and_save()

    def _on_idle(self) -> None:
        self.pump.screen.compress()

    def _on_settled(self) -> None:
        if self._daemon.stopping:
            return
        self.pump.checkpoint.append()
        if (
            self.pump.checkpoint.outdated
            and time.monotonic() > self._snapshot_at + SNAPSHOT_SECONDS
        ):
            self.save_screen()
        elif self.pump.checkpoint.outdated:
            self._snapshot.request()
        self._idle.cancel()
        self._idle.request()
        if self.tab.resume and not self.resuming and self.shell_has_terminal():
            if self.just_typed_in():
                self.note_resume("", "")
            else:
                self._lapse.request()
        self.follow_foreground()
        if self.tab.session_key:
            self._look_for_interrupt()
            self._second_look.cancel()
            self._second_look.request()
        self._daemon.workspace.set_password_input(self.tab, self.pump.hides_input())
        self._daemon.commit()
