"""One tool's end does not close another's dialog."""

import pytest

from roostd.core.signals.hook import footing
from tests.core.bench import Bench

BUILD = {"tool_name": "Bash", "tool_input": {"command": "make"}}
REMOVE = {"tool_name": "Bash", "tool_input": {"command": "rm x"}}
READ = {"tool_name": "Read", "tool_input": {"file_path": "/x"}}


@pytest.fixture
def bench():
    bench = Bench()
    bench.claude("UserPromptSubmit")
    return bench


@pytest.mark.parametrize("other", [BUILD, READ, REMOVE])
@pytest.mark.parametrize("other_starts", ["before", "after"])
def test_only_its_own_tools_end_closes_a_dialog(bench, other, other_starts):
    steps = [("PreToolUse", REMOVE | {"tool_use_id": "mine"}), ("PermissionRequest", REMOVE)]
    steps.insert(0 if other_starts == "before" else 2, ("PreToolUse", other | {"tool_use_id": "o"}))
    for event, fields in steps:
        bench.claude(event, **fields)
    assert bench.claude("PostToolUse", tool_use_id="o", **other) == "waiting"
    # The user may have edited the command in the dialog.
    assert bench.claude("PostToolUse", tool_use_id="mine", **BUILD) == "working"


@pytest.mark.parametrize("other", [BUILD, READ])
def test_with_no_ids_a_call_is_known_by_its_tool_and_subject(bench, other):
    bench.claude("PermissionRequest", **REMOVE)
    assert bench.claude("PostToolUse", **other) == "waiting"
    assert bench.claude("PostToolUse", **REMOVE) == "working"


def test_the_tab_names_the_dialog_that_is_left(bench):
    for call in (BUILD, READ):
        bench.claude("PermissionRequest", **call)
    bench.claude("PostToolUse", **BUILD)
    assert bench.wire.waiting_for == "Needs permission to use Read: /x"


def test_a_dialog_that_names_no_tool_outlasts_all_but_the_last_that_ran():
    bench = Bench()

    def copilot(event, **fields):
        return bench.hook("copilot", {"sessionId": "s", **fields}, event)

    copilot("userPromptSubmitted")
    for tool in ("view", "bash"):
        copilot("preToolUse", toolName=tool)
    copilot("notification", notification_type="permission_prompt")
    assert copilot("postToolUse", toolName="view") == "waiting"
    assert copilot("postToolUse", toolName="bash") == "working"


def test_each_request_is_closed_by_its_own_reply():
    bench = Bench()

    def opencode(event, **fields):
        return bench.hook("opencode", {"type": event, "properties": {"sessionID": "s", **fields}})

    opencode("chat.message")
    for request in "ab":
        opencode("permission.asked", id=request)
    assert opencode("permission.replied", requestID="b") == "waiting"
    assert opencode("permission.replied", requestID="a") == "working"


def test_the_end_of_a_call_that_a_dialog_may_be_about_is_saved_at_once(bench):
    for call in "ab":
        bench.claude("PreToolUse", tool_use_id=call, **BUILD)
    bench.claude("PermissionRequest", **BUILD)
    before = footing(bench.status)
    assert bench.claude("PostToolUse", tool_use_id="a", **BUILD) == "waiting"
    assert footing(bench.status) != before
