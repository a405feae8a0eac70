"""One tab at one moment, and the moves that every rule in `reconcile/` is made of."""

from msgspec import Struct

from roost_protocol.shapes import (
    DroppedReport,
    DroppedReports,
    EndCause,
    Outcome,
    OwnershipAction,
    ShellState,
    Tab,
    Turn,
)
from roostd.core import limits, projection
from roostd.core.agent import BY_HAND, Agent, Dialog, Session, State, TerminalWord
from roostd.core.model import Process, TabState
from roostd.core.workspace import Workspace, summary


class Alert(Struct, frozen=True, gc=False):
    title: str
    body: str


class Status(Struct, gc=False):
    """Make one for each input. `wire` is `tab.wire`, and `signal` names the input's kind."""

    workspace: Workspace
    tab: TabState
    wire: Tab
    now: float
    signal: str = ""

    @property
    def agent(self) -> Agent | None:
        """The owner: the agent that the tab shows."""
        return self.workspace.agents.by_id.get(self.tab.agent_id)

    def move(
        self,
        agent: Agent,
        state: State | None,
        alert: Alert | None = None,
        *,
        seen: bool = False,
        reason: str = "",
        shell: ShellState | None = None,
    ) -> None:
        """Put the owner in this state. `seen` takes back an alert that is pending."""
        self._set(agent, state or agent.state)
        if (alert or reason) and agent.state in (State.WAITING, State.FAILED, State.LIMITED):
            agent.reason = summary(alert.body if alert and not reason else reason)
        if agent.state is State.WAITING and not agent.dialogs:
            self.open_dialog(agent, agent.reason or "")
        self.show(alert, seen=seen, shell=shell)

    def show(
        self, alert: Alert | None = None, *, seen: bool = False, shell: ShellState | None = None
    ) -> None:
        workspace, wire = self.workspace, self.wire
        shown = self.agent
        if workspace.seats and (guests := workspace.guests_of(wire.id)):
            shown = projection.most_urgent([shown, *guests] if shown else guests)
        if moved := projection.project(wire, shown, shell or wire.shell_state, int(self.now)):
            workspace.save(self.tab)
            for event in moved:
                workspace.changes.emit(event)
        if alert:
            workspace.notify(self.tab, alert.title, alert.body, self.now)
        elif seen:
            workspace.clear_notification(self.tab)

    def open_dialog(self, agent: Agent, text: str) -> None:
        agent.dialog_count += 1
        agent.dialogs.append(Dialog(agent.dialog_count, summary(text)))
        if len(agent.dialogs) > limits.MAX_OPEN_DIALOGS:
            self.workspace.agents.keep_dialogs(agent, agent.dialogs[-limits.MAX_OPEN_DIALOGS :])

    def show_dialog(self, agent: Agent) -> None:
        """Another dialog is now its first. That is news even if its text is the same."""
        agent.reason, self.wire.waiting_for = agent.dialogs[0].text, None
        self.show()

    def new_agent(self, source: str) -> Agent:
        workspace = self.workspace
        agent = Agent(
            workspace.next_agent_id(), source, self.wire.id, self.now, Session(), TerminalWord()
        )
        workspace.agents.add(agent)
        workspace.agents.save(agent)
        return agent

    def claim(
        self, source: str, session_id: str, process: Process | None, job: Process | None
    ) -> Agent:
        """Give the tab to this session's agent. Nothing shows until that is moved."""
        owner, agents = self.agent, self.workspace.agents
        if owner and owner.is_in(source, session_id):
            return owner
        # One that is only suspended keeps its turn for when it comes back.
        if owner and not (owner.state is State.SUSPENDED and owner.process):
            self._detach(owner)
        agent = agents.in_session(source, session_id)
        if not (agent and agent.tab_id == self.wire.id and process in (None, agent.process)):
            agent = self._awaited(source, process, job) or self.new_agent(source)
            agent.source, agent.terminal = source, TerminalWord()
            agents.begin_session(agent, session_id)
            self._set(agent, State.IDLE)
        self.tab.agent_id = agent.id
        if source not in BY_HAND:
            self.tab.foreground_agent_id = agent.id
        self.workspace.save(self.tab)
        return agent

    def release(self, agent: Agent, alert: Alert | None = None, *, seen: bool = True) -> None:
        self._detach(agent)
        self.tab.agent_id = ""
        self.show(alert, seen=seen)

    def end(self, agent: Agent, cause: EndCause) -> None:
        if self.abandon_turn(agent) == "died" and cause == "exited":
            cause = "died"
        self._set(agent, State.ENDED)
        agent.end = (cause, self.now)

    def begin_turn(self, agent: Agent) -> None:
        tab, terminal, session = self.tab, agent.terminal, agent.session
        tab.turn_count += 1
        started_at = terminal.stirred_at or self.now
        turn = Turn(tab.wire.id, tab.turn_count, agent.source, session.id, started_at)
        turn.agent = agent.ref
        agent.open_turn = session.last_turn = turn.number
        agent.interrupted = False
        if not terminal.stirred_at:  # Else the terminal has been counting this turn's dialogs.
            terminal.dialogs = 0
        terminal.stirred_at = terminal.grace_until = None
        if agent.hooks:
            agent.hooks.turn, agent.hooks.dialogs, agent.hooks.running = "", 0, []
        self.workspace.turns.add(turn)
        self._publish_turn(agent, turn)

    def end_turn(self, agent: Agent, outcome: Outcome, reason: str | None = None) -> None:
        turn = self.workspace.turns.find(agent.tab_id, agent.open_turn)
        agent.open_turn = 0
        agent.terminal.failing = False
        if outcome == "done":
            agent.limit = None
        agent.terminal.stirred_at = agent.terminal.grace_until = None
        if agent.hooks and agent.held:
            agent.hooks.turn = "prompted"
        if turn:
            turn.outcome, turn.ended_at = outcome, self.now
            turn.reason = summary(reason) if reason else None
            self._publish_turn(agent, turn)
        if turn and outcome == "interrupted" and agent.state is State.FINISHED:
            agent.interrupted = True
            self.show()

    def reopen_turn(self, agent: Agent, turn: Turn) -> None:
        turn.outcome = turn.ended_at = turn.reason = turn.limit = None
        agent.open_turn, agent.interrupted = turn.number, False
        self._publish_turn(agent, turn)

    def abandon_turn(self, agent: Agent) -> Outcome | None:
        """The agent has left. Unless it had just said `done`, its open turn died with it."""
        agent.terminal.stirred_at = None
        if not agent.open_turn:
            return None
        outcome: Outcome = "done" if agent.terminal.grace_until else "died"
        outcome = "failed" if agent.terminal.failing else outcome
        self.end_turn(agent, outcome)
        return outcome

    def drop(self, source: str, session_id: str, action: OwnershipAction, reason: str) -> None:
        wire = self.wire
        owned = wire.ownership is not None
        last = DroppedReport(source, session_id, action, reason, owned, int(self.now))
        count = wire.dropped_reports.count if wire.dropped_reports else 0
        wire.dropped_reports = DroppedReports(count + 1, last)
        self.note(f"{source} {action}", f"dropped: {reason}")

    def note(self, said: str, verdict: str = "") -> None:
        """Keep evidence for `roost why`. It never holds a prompt or a tool's output."""
        evidence = (self.now, self.signal, said, verdict, self.wire.agent_lifecycle)
        self.workspace.evidence[self.wire.id].append(evidence)

    def _set(self, agent: Agent, state: State) -> None:
        agents = self.workspace.agents
        agents.save(agent)
        if state is agent.state:
            return
        if state is State.ENDED:
            del agents.live[agent.id]
        elif agent.state is State.ENDED:  # A report outranks the process table.
            agents.live[agent.id] = agent
            agent.end = agent.exit_status = agent.process = agent.job = None
        agent.state, agent.decided_by, agent.reason = state, self.signal, None
        if agent.dialogs and state not in (State.WAITING, State.SUSPENDED):
            agents.keep_dialogs(agent, [])

    def _detach(self, agent: Agent) -> None:
        if agent.state is not State.ENDED and agent.process:
            self.abandon_turn(agent)
            self._set(agent, State.DETACHED)
        elif agent.state is not State.ENDED:
            self.end(agent, "left")

    def _awaited(self, source: str, process: Process | None, job: Process | None) -> Agent | None:
        """The claimant's record, if we spawned it or it has had a session here before."""
        for agent in self.workspace.agents.live_in(self.wire.id):
            if agent.state is State.STARTING and source not in BY_HAND:
                return agent
            same = agent.process == process if process else agent.job == (job or self.tab.child)
            if agent.state is State.DETACHED and agent.source == source and same:
                return agent
        return None

    def _publish_turn(self, agent: Agent, turn: Turn) -> None:
        self.workspace.agents.save(agent)
        self.workspace.save(self.tab)
        self.workspace.turns.publish(turn)
