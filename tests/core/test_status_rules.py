import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from roost_protocol.ops.agents import AgentReport
from roostd.core.agent import State
from roostd.core.hook import Origin
from roostd.core.model import Process
from roostd.core.signals import process as process_signals
from roostd.core.signals.report import take_report
from roostd.terminal import program_status
from tests.core.bench import SHELL, Bench

AGENT, INNER, SIBLING = Process(200, 2.0), Process(300, 3.0), Process(400, 4.0)
OUTER = Origin(AGENT, (SHELL,), AGENT, in_foreground=True)
NESTED = Origin(INNER, (AGENT, SHELL), AGENT, in_foreground=True)
OTHER = Origin(SIBLING, (SHELL,), SIBLING, in_foreground=True)


@pytest.fixture
def bench():
    """Claude, with hooks and OSC, in the middle of its first turn."""
    bench = Bench()
    bench.claude("SessionStart", OUTER)
    bench.osc("state=working:app=claude-code")
    bench.claude("UserPromptSubmit", OUTER, prompt_id="a")
    return bench


def test_background_tasks_keep_one_turn_open(bench):
    assert bench.claude("Stop", prompt_id="a", background_tasks=[{}]) == "working"
    bench.osc("state=done")
    bench.advance_to(2000)
    assert (bench.wire.agent_lifecycle, bench.alerts) == ("working", [])
    bench.claude("UserPromptSubmit", OUTER, prompt_id="b", prompt="<task-notification>")
    assert bench.claude("Stop", prompt_id="b", last_assistant_message="All done") == "finished"
    assert [(turn.outcome, turn.reply) for turn in bench.turns()] == [("done", "All done")]


def test_a_subagents_dialog_outlasts_everyone_elses_events(bench):
    assert bench.claude("PermissionRequest", agent_id="x") == "waiting"
    assert bench.claude("PostToolUse", agent_id="y") == "waiting"
    assert bench.claude("Stop", prompt_id="a") == "waiting"
    assert bench.claude("PostToolUse", agent_id="x") == "working"


def test_compaction_changes_nothing(bench):
    assert bench.claude("SessionStart", OUTER, source="compact") == "working"
    bench.claude("Stop", prompt_id="a")
    assert bench.claude("SessionStart", OUTER, source="compact") == "finished"
    assert bench.outcomes() == ["done"]


@pytest.mark.parametrize(
    "event", ["Stop", "StopFailure", "Interrupt", "PreToolUse", "PermissionRequest"]
)
def test_a_late_event_of_an_earlier_turn_is_ignored(bench, event):
    bench.claude("Stop", prompt_id="a")
    bench.claude("UserPromptSubmit", OUTER, prompt_id="b")
    assert bench.claude(event, prompt_id="a") == "working"
    assert (bench.outcomes(), len(bench.alerts)) == (["done", None], 1)


def test_done_alone_ends_a_hooked_turn_after_a_grace(bench):
    assert bench.osc("state=done") == "working"
    bench.advance_to(1001)
    assert (bench.wire.agent_lifecycle, bench.outcomes()) == ("finished", ["done"])
    bench.claude("Stop", prompt_id="a", last_assistant_message="late")
    assert (bench.turns()[0].reply, len(bench.alerts)) == ("late", 1)


def test_clear_is_no_turn_and_changes_the_session(bench):
    bench.claude("Stop", prompt_id="a")
    for step in ("state=done", "state=working"):
        bench.osc(step)
    bench.claude("SessionEnd")
    bench.osc("state=idle:app=claude-code")
    assert bench.claude("SessionStart", OUTER, session_id="new", source="clear") == "inactive"
    assert (bench.wire.ownership.session_id, bench.outcomes()) == ("new", ["done"])


def test_a_nested_agent_of_the_same_brand_is_dropped(bench):
    for event in ("SessionStart", "UserPromptSubmit", "Stop", "SessionEnd"):
        assert bench.claude(event, NESTED, session_id="inner") == "working"
    assert (bench.wire.ownership.session_id, bench.alerts) == ("s", [])


def test_a_suspended_agent_keeps_its_turn_while_another_uses_the_tab(bench):
    process_signals.take_foreground(bench.status, SHELL.pid)
    assert (bench.wire.agent_lifecycle, bench.outcomes()) == ("inactive", [None])
    process_signals.take_foreground(bench.status, AGENT.pid)
    assert bench.wire.agent_lifecycle == "working"
    process_signals.take_mark(bench.status, "D;148", SHELL.pid)
    bench.claude("SessionStart", OTHER, session_id="other")
    assert (bench.wire.ownership.session_id, bench.outcomes()) == ("other", [None])
    bench.exit(AGENT)
    assert bench.outcomes() == ["died"]


def test_a_dead_agents_late_hooks_change_nothing(bench):
    bench.exit(AGENT)
    for event in ("Stop", "UserPromptSubmit", "SessionEnd"):
        assert bench.claude(event, prompt_id="a") == "inactive"
    assert (bench.wire.ownership.source, bench.outcomes(), bench.alerts) == ("claude", ["died"], [])


def test_a_remote_shells_prompt_ends_an_agent_behind_ssh():
    bench, ssh = Bench(), Process(500, 5.0)
    bench.osc("state=working:app=codex", ssh)
    bench.advance_to(1001)
    process_signals.take_mark(bench.status, "A", ssh.pid)
    process_signals.take_foreground(bench.status, ssh.pid)
    assert (bench.wire.agent_lifecycle, bench.outcomes()) == ("inactive", ["died"])


def test_a_blocked_part_is_a_dialog_but_no_turn():
    bench = Bench()
    assert bench.osc("state=blocked:app=codex:id=startup/hooks") == "waiting"
    assert bench.osc("state=done:app=codex:id=other") == "waiting"
    assert bench.osc("state=clear:id=startup") == "inactive"
    assert (bench.outcomes(), bench.wire.has_notification) == ([], False)


@pytest.mark.parametrize(
    "body",
    [
        "?",
        "app=x",
        "state=dancing",
        "state=done:msg=!",
        "state=done:msg=Gw",
        "state=done:app=" + "x" * 33,
    ],
)
def test_a_bad_report_is_dropped_whole(body):
    assert program_status.parse(body) is None


EVENTS = [
    *("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "PermissionRequest"),
    *("Stop", "StopFailure", "Interrupt", "SessionEnd"),
]


class AnySignals(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.bench = Bench()
        self.ended = {}

    def shown(self):
        wire = self.bench.wire
        return wire.state, wire.hook_active, wire.shell_state, wire.agent_lifecycle, wire.ownership

    def step(self, action):
        """No signal raises two alerts of one kind, and none is raised for an interrupt."""
        before = len(self.bench.alerts)
        action()
        raised = self.bench.alerts[before:]
        assert len(raised) == len(set(raised))
        return raised

    @rule(
        event=st.sampled_from(EVENTS),
        session=st.sampled_from("st"),
        key=st.sampled_from(["", "a", "b", "c"]),
        extra=st.sampled_from([{}, {}, {"agent_id": "x"}, {"background_tasks": [1]}]),
        origin=st.sampled_from([Origin(), OUTER, OTHER]),
    )
    def hook(self, event, session, key, extra, origin):
        fields = {"session_id": session, "prompt_id": key, **extra}
        raised = self.step(lambda: self.bench.claude(event, origin, **fields))
        assert not raised or event in ("PermissionRequest", "Stop", "StopFailure")

    @rule(event=st.sampled_from(EVENTS))
    def nested_hook(self, event):
        owner = self.bench.status.agent
        if owner and owner.process == AGENT and owner.state is not State.ENDED:
            before = self.shown()
            assert not self.step(lambda: self.bench.claude(event, NESTED, session_id="inner"))
            assert self.shown() == before

    @rule(state=st.sampled_from(["idle", "working", "blocked", "done", "error", "clear"]))
    def osc(self, state):
        self.step(lambda: self.bench.osc(f"state={state}:app=claude-code"))
        assert not self.step(lambda: self.bench.osc(f"state={state}:app=claude-code"))

    @rule(
        action=st.sampled_from(["claim", "preserve", "release"]),
        lifecycle=st.sampled_from(["working", "finished"]),
    )
    def report(self, action, lifecycle):
        take_report(self.bench.status, AgentReport("1", "tool", action, lifecycle=lifecycle))

    @rule(mark=st.sampled_from("ACD"), foreground=st.sampled_from([SHELL.pid, AGENT.pid]))
    def shell(self, mark, foreground):
        process_signals.take_foreground(self.bench.status, foreground)
        assert not self.step(lambda: process_signals.take_mark(self.bench.status, mark, foreground))

    @rule(process=st.sampled_from([AGENT, SIBLING]))
    def exit(self, process):
        self.bench.exit(process)

    @rule()
    def wait(self):
        self.step(lambda: self.bench.advance_to(self.bench.now + 1))

    @invariant()
    def the_owner_and_its_session_agree(self):
        owner, agent = self.bench.wire.ownership, self.bench.status.agent
        assert (owner and (owner.source, owner.session_id)) == (
            agent and (agent.source, agent.session.id)
        )
        if agent is None or agent.state is State.ENDED:
            assert self.bench.wire.agent_lifecycle == "inactive"

    @invariant()
    def every_open_turn_has_one_live_session(self):
        turns = self.bench.turns()
        held = sorted(s.open_turn for s in self.bench.workspace.agents.live.values() if s.open_turn)
        assert held == [turn.number for turn in turns if turn.outcome is None]
        assert [turn.number for turn in turns] == list(range(1, len(turns) + 1))

    @invariant()
    def a_present_agents_open_turn_shows_as_busy(self):
        agent = self.bench.status.agent
        if agent and agent.present and agent.open_turn:
            assert self.bench.wire.agent_lifecycle in ("working", "waiting")

    @invariant()
    def an_interrupt_or_a_death_is_final(self):
        for turn in self.bench.turns():
            if turn.outcome in ("interrupted", "died") or turn.number in self.ended:
                assert self.ended.setdefault(turn.number, turn.outcome) == turn.outcome


TestAnySignals = AnySignals.TestCase
TestAnySignals.settings = settings(derandomize=True, deadline=None, max_examples=20, database=None)


@pytest.mark.slow
def test_any_signals_at_length():
    at_length = settings(TestAnySignals.settings, max_examples=300)
    run_state_machine_as_test(AnySignals, settings=at_length)


def test_fg_gives_the_tab_back_to_an_agent_that_lost_it(bench):
    process_signals.take_foreground(bench.status, SHELL.pid)
    bench.claude("SessionStart", OTHER, session_id="other")
    bench.claude("SessionEnd", OTHER, session_id="other")
    process_signals.take_foreground(bench.status, AGENT.pid)
    assert bench.wire.agent_lifecycle == "working"
    assert bench.claude("Stop", prompt_id="a") == "finished"
    assert bench.outcomes() == ["done"]


def test_an_agent_woken_by_its_background_task_can_be_interrupted(bench):
    bench.claude("Stop", prompt_id="a", background_tasks=[{}])
    bench.claude("PreToolUse", prompt_id="a")
    bench.osc("state=idle")
    assert bench.outcomes() == ["interrupted"]


@pytest.mark.parametrize(("says_goodbye", "outcome"), [(True, "done"), (False, "died")])
def test_leaving_with_background_tasks_running(bench, says_goodbye, outcome):
    bench.claude("Stop", prompt_id="a", background_tasks=[{}])
    if says_goodbye:
        bench.claude("SessionEnd")
    bench.exit(AGENT)
    assert bench.outcomes() == [outcome]


def test_clear_gives_the_same_agent_a_new_session(bench):
    agent = bench.status.agent
    bench.claude("SessionEnd")
    bench.osc("state=idle:app=claude-code", AGENT)
    bench.claude("SessionStart", OUTER, session_id="new", source="clear")
    assert list(bench.workspace.agents.by_id.values()) == [agent]
    assert (agent.past_sessions, agent.session.id, agent.end) == (["s"], "new", None)


def test_each_askers_dialog_closes_by_itself(bench):
    for asker in ("x", "y"):
        bench.claude("PermissionRequest", agent_id=asker, tool_name=asker)
    assert bench.claude("PostToolUse", agent_id="y") == "waiting"
    assert [dialog.text for dialog in bench.status.agent.dialogs] == ["Needs permission to use x"]
    assert bench.claude("PostToolUse", agent_id="x") == "working"


def test_a_subagents_dialog_that_no_hook_closed_does_not_outlast_a_newer_one():
    bench = Bench()
    bench.claude("UserPromptSubmit")
    bench.claude("PermissionRequest", agent_id="x")
    bench.claude("PermissionRequest")
    bench.claude("PostToolUse")
    assert (bench.claude("Stop"), bench.outcomes()) == ("finished", ["done"])


def test_a_child_that_resumes_its_parents_session_changes_nothing(bench):
    for event in ("SessionStart", "UserPromptSubmit", "PermissionRequest", "Stop", "SessionEnd"):
        assert bench.claude(event, NESTED, prompt_id="child's") == "working"
    assert (bench.outcomes(), bench.alerts) == ([None], [])
    bench.claude("Stop", prompt_id="a")
    assert bench.claude("PreToolUse", prompt_id="child's") == "finished"


@pytest.mark.parametrize("order", [1, -1])
def test_a_notice_of_completion_is_no_second_alert(bench, order):
    steps = [("Stop", {}), ("Notification", {"notification_type": "agent_completed"})]
    for event, fields in steps[::order]:
        bench.claude(event, prompt_id="a", **fields)
    assert bench.alerts == ["Turn complete"]


def test_a_failure_keeps_its_reason(bench):
    bench.osc("state=error")
    bench.claude("StopFailure", prompt_id="a", error_details="Overloaded")
    bench.claude("Notification", message="Something else")
    assert bench.wire.waiting_for == "Overloaded"
    for foreground in (SHELL, AGENT):
        process_signals.take_foreground(bench.status, foreground.pid)
    assert bench.wire.waiting_for == bench.turns()[0].reason == "Overloaded"


@pytest.mark.parametrize("has_terminal", [False, True])
def test_a_prompt_under_the_key_of_the_turn_that_just_stopped_is_a_new_turn(has_terminal):
    bench = Bench()
    if has_terminal:
        bench.osc("state=working:app=codex")
    for reply in ("one", "two"):
        fields = {"session_id": "s", "turn_id": "same", "last_assistant_message": reply}
        assert bench.hook("codex", fields | {"hook_event_name": "UserPromptSubmit"}) == "working"
        assert bench.hook("codex", fields | {"hook_event_name": "Stop"}) == "finished"
    assert [(it.outcome, it.reply) for it in bench.turns()] == [("done", "one"), ("done", "two")]
