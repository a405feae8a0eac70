"""One tab's status: the moves that every kind of signal is made of.

Every change of owner or lifecycle is a report, checked and applied by `report.py`. This module
adds what follows from one: events, the session behind the owner, and its turns.
"""

from typing import Any

from msgspec import Struct

from roost_protocol.errors import RoostError
from roost_protocol.events import AgentReportChanged, Event, HookActiveChanged, StateChanged
from roost_protocol.ops.agents import AgentReport
from roost_protocol.shapes import (
    DroppedReport,
    DroppedReports,
    Lifecycle,
    Outcome,
    Ownership,
    ShellState,
    State,
    Tab,
    Turn,
)
from roostd.core import limits
from roostd.core import report as machine
from roostd.core.model import Session, TabState
from roostd.core.workspace import Workspace, summary

Before = tuple[State, bool, ShellState, Lifecycle, Ownership | None]

TURN_COMPLETE = "Turn complete"
OUTCOME_OF: dict[str, Outcome] = {"finished": "done", "failed": "failed", "inactive": "interrupted"}


class Status(Struct, gc=False):
    """A tab at one moment. Make one for each input. `wire` is `tab.wire`."""

    workspace: Workspace
    tab: TabState
    wire: Tab
    now: float

    @property
    def session(self) -> Session | None:
        """The owner's session."""
        return self.workspace.sessions.by_key.get(self.tab.session_key)

    def take_report(self, report: AgentReport) -> bool:
        """Apply a report from the wire. Its turns follow its lifecycle."""
        if report.attention == "set" and not (report.title and report.body):
            raise RoostError("invalid-param", 'attention "set" needs a title and a body')
        wire = self.wire
        was = wire.agent_lifecycle
        if reason := machine.refusal(wire, report):
            self.drop("report", report, reason)
            return False
        self.apply(report)
        lifecycle = wire.agent_lifecycle
        if report.ownership_action == "claim" or (lifecycle != was and lifecycle != "waiting"):
            if session := self.workspace.sessions.by_key.get(self.tab.session_key):
                session.present = True
                if lifecycle == "working":
                    if not session.open_turn:
                        self.begin_turn(session)
                elif session.open_turn and lifecycle != "waiting":
                    reason = report.body if lifecycle == "failed" else None
                    self.end_turn(session, OUTCOME_OF[lifecycle], reason)
        said = (self.now, "report", report.source, "", lifecycle)
        self.workspace.evidence[wire.id].append(said)
        return True

    def apply(self, report: AgentReport) -> None:
        """Apply a report that has been authorised."""
        wire = self.wire
        before = (
            wire.state,
            wire.hook_active,
            wire.shell_state,
            wire.agent_lifecycle,
            wire.ownership,
        )
        attention = machine.apply(wire, report, int(self.now))
        if report.ownership_action != "preserve":
            self._change_session(report)
        if attention == "set" and wire.agent_lifecycle in ("waiting", "failed"):
            wire.waiting_for = summary(report.body)
        elif wire.agent_lifecycle != before[3]:
            wire.waiting_for = None
        self.publish(before)
        if attention == "set":
            self.workspace.notify(self.tab, report.title, report.body, self.now)
        elif attention == "clear":
            self.workspace.clear_notification(self.tab)

    def show(self, session: Session, lifecycle: Lifecycle | None, **fields: Any) -> None:
        """Report as the owner."""
        self.apply(
            AgentReport(self.wire.id, session.source, "preserve", session.id, lifecycle, **fields)
        )

    def bring_back(self, session: Session) -> None:
        """The agent has the terminal again, after the shell had it."""
        session.present = True
        if session.program_state == "clear":
            session.program_state = None
        rested = "inactive" if session.resting in machine.BUSY else session.resting
        if session.open_turn:
            rested = "waiting" if session.resting == "waiting" else "working"
        self.show(session, rested)
        self.workspace.sessions.save(session)

    def release(self, session: Session) -> None:
        self.apply(
            AgentReport(self.wire.id, session.source, "release", session.id, attention="clear")
        )

    def drop(self, signal: str, report: AgentReport, reason: str) -> None:
        wire = self.wire
        last = DroppedReport(
            report.source,
            report.session_id,
            report.ownership_action,
            reason,
            wire.ownership is not None,
            int(self.now),
        )
        count = wire.dropped_reports.count if wire.dropped_reports else 0
        wire.dropped_reports = DroppedReports(count + 1, last)
        self.note(signal, f"{report.source} {report.ownership_action}", f"dropped: {reason}")

    def note(self, signal: str, said: str, verdict: str = "") -> None:
        """Keep evidence for `roost why`. It never holds a prompt or a tool's output."""
        wire = self.wire
        self.workspace.evidence[wire.id].append(
            (self.now, signal, said, verdict, wire.agent_lifecycle)
        )

    def snapshot(self) -> Before:
        wire = self.wire
        return wire.state, wire.hook_active, wire.shell_state, wire.agent_lifecycle, wire.ownership

    def publish(self, before: Before) -> None:
        """Emit the events for what has moved since `before`."""
        wire = self.wire
        state, hook_active, shell_state, lifecycle, ownership = before
        changes = self.workspace.changes
        if wire.agent_lifecycle != lifecycle:
            wire.lifecycle_since = wire.last_active = int(self.now)
            if wire.agent_lifecycle == "inactive":
                wire.waiting_for = None
        elif wire.shell_state == shell_state and wire.ownership == ownership:
            return
        # Every report comes this way, so the events are appended without the call to `emit`.
        batch = changes.events
        if wire.state != state:
            batch.append(Event("tab.state_changed", StateChanged(wire.id, wire.state)))
        if wire.hook_active != hook_active:
            changes.emit(HookActiveChanged(wire.id, wire.hook_active))
        record = AgentReportChanged(
            wire.id,
            wire.shell_state,
            wire.agent_lifecycle,
            wire.state,
            wire.hook_active,
            wire.ownership,
            wire.lifecycle_since,
            wire.waiting_for,
        )
        batch.append(Event("agent_report.changed", record))
        changes.unsaved["tab", wire.id] = self.tab

    def begin_turn(self, session: Session) -> Turn:
        self.tab.turn_count += 1
        self.tab.has_draft = False
        started_at = session.stirred_at or self.now
        turn = Turn(self.wire.id, self.tab.turn_count, session.source, session.id, started_at)
        session.open_turn = session.last_turn = turn.number
        if not session.stirred_at:  # Else the terminal has been counting this turn's dialogs.
            session.program_dialogs = 0
        session.stirred_at = session.grace_until = None
        session.prompted = session.held = False
        session.hook_dialogs = 0
        self.workspace.turns.add(turn)
        self._publish_turn(session, turn)
        return turn

    def end_turn(self, session: Session, outcome: Outcome, reason: str | None = None) -> None:
        turn = self.workspace.turns.find(session.tab_id, session.open_turn)
        session.open_turn = 0
        session.stirred_at = session.grace_until = None
        session.held = False
        if turn:
            turn.outcome, turn.ended_at = outcome, self.now
            turn.reason = summary(reason) if reason else None
            self._publish_turn(session, turn)

    def reopen_turn(self, session: Session, turn: Turn) -> None:
        turn.outcome = turn.ended_at = turn.reason = None
        session.open_turn = turn.number
        self._publish_turn(session, turn)

    def abandon_turn(self, session: Session) -> None:
        """The agent has left. Unless it had just said `done`, its open turn died with it."""
        session.stirred_at = None
        if session.open_turn:
            self.end_turn(session, "done" if session.grace_until else "died")

    def keep_reply(self, session: Session, number: int, reply: str) -> None:
        if turn := self.workspace.turns.find(session.tab_id, number):
            turn.reply = reply[: limits.MAX_REPLY_CHARS]
            self.workspace.turns.save(turn)

    def end_session(self, session: Session) -> None:
        self.abandon_turn(session)
        session.ended, session.present, session.ready = True, False, False
        session.seen_at = self.now
        self.workspace.sessions.save(session)

    def _publish_turn(self, session: Session, turn: Turn) -> None:
        session.seen_at = self.now
        self.workspace.sessions.save(session)
        self.workspace.save(self.tab)
        self.workspace.turns.publish(turn)

    def _change_session(self, report: AgentReport) -> None:
        old = self.session
        claims = report.ownership_action == "claim"
        if old and claims and (old.source, old.id) == (report.source, report.session_id):
            if not old.exited:
                return
        elif old and claims and old.process and not old.present and not old.exited:
            old = None  # It is only suspended, and keeps its turn for when it comes back.
        if old:
            self.end_session(old)
        if report.lifecycle not in machine.BUSY:
            self.tab.has_draft = False  # What was typed started the agent, or ended it.
        self.tab.session_key = self._session_for(report).key if claims else ""
        self.workspace.save(self.tab)

    def _session_for(self, report: AgentReport) -> Session:
        workspace = self.workspace
        session = workspace.sessions.find(report.source, report.session_id)
        if session is None or session.ended or session.tab_id != self.wire.id:
            workspace.selection.last_session += 1
            workspace.changes.unsaved["selection", ""] = workspace.selection
            key = str(workspace.selection.last_session)
            session = Session(key, report.source, report.session_id, self.wire.id, self.now)
            workspace.sessions.add(session)
        workspace.sessions.save(session)
        return session
