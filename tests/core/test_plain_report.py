"""The short cut and the full rules must be impossible to tell apart."""

from hypothesis import example, given, settings
from hypothesis import strategies as st

from roost_protocol.ops.agents import AgentReport
from roostd.core import plain_report, shell_rules
from tests.core.bench import SHELL, Bench


def report(action="preserve", lifecycle=None, source="tool", **fields):
    return AgentReport("1", source, action, lifecycle=lifecycle, title="t", body="b", **fields)


def mostly(usual, *others):
    return st.sampled_from([usual] * 4 * len(others) + list(others))


REPORTS = st.builds(
    report,
    mostly("preserve", "claim", "release"),
    st.sampled_from([*["working", "waiting"] * 3, "finished", "failed", "inactive", None]),
    mostly("tool", "other"),
    session_id=mostly("", "s"),
    attention=mostly("preserve", "set", "clear"),
    lifecycle_if=mostly(None, ["waiting"]),
    detail=mostly("", "x"),
    metadata=mostly(None, {"k": "v"}),
)


def step(bench, action, *, short_cut):
    """Return all that can be seen afterwards, and whether the short cut was taken."""
    workspace, changes, taken = bench.workspace, bench.workspace.changes, False
    if isinstance(action, float):
        bench.now += action
    elif isinstance(action, str):
        shell_rules.take_mark(bench.status, action, SHELL.pid)
    elif not (taken := short_cut and plain_report.take(workspace, bench.tab, action, bench.now)):
        bench.status.take_report(action)
    commits = [commit for commit in (*changes.sealed, changes.events) if commit]
    seen = (commits, changes.unsaved, bench.tab, list(workspace.sessions), bench.turns())
    changes.sealed, changes.events, changes.unsaved = [], [], {}
    return (*seen, workspace.evidence), taken


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.lists(st.one_of(*[REPORTS] * 4, st.sampled_from([0.7, "A", "C"])), min_size=10))
@example([0.7, 0.7, report(lifecycle="waiting"), "A", report(lifecycle="working")])
def test_any_history_ends_alike(actions):
    quick, full = Bench(), Bench()
    opening = [report("claim", "working"), report(lifecycle="waiting"), report(lifecycle="working")]
    taken = []
    for action in opening + actions:
        seen, took = step(quick, action, short_cut=True)
        assert seen == step(full, action, short_cut=False)[0]
        taken.append(took)
    assert taken[:3] == [False, True, True]
