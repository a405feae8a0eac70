import json

import pytest


@pytest.mark.parametrize(
    "words",
    [
        "claude-hook Stop",
        "claude-hook",
        "claude-hook --nonsense a b",
        "--socket nowhere claude-hook session-start",
        "--json agent-hook claude",
    ],
)
def test_it_drains_and_answers_whatever_is_wrong(machine, words):
    script = f"{{ head -c 300000 /dev/zero || echo cut >&2; }} | roostctl {words}"
    gone = {"ROOST_TAB_ID": "1", "ROOST_SOCKET": str(machine.home / "gone/roost.sock")}
    done = machine.run("sh", "-c", script, **gone)
    assert (done.stdout, done.stderr) == ("{}\n", "")


def test_it_exits_0_with_nowhere_to_read_or_write(machine):
    machine.run("sh", "-c", "roostctl claude-hook Stop <&- >&-")


def test_it_loads_no_brand(machine):
    done = machine.run("roostctl", "claude-hook", "Stop", PYTHONPROFILEIMPORTTIME="1")
    assert "roostd.cli.agent_hook" in done.stderr and "roostd.brands" not in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("also_installed", [False, True])
def test_it_reports_as_the_installed_hook_does(daemon, also_installed):
    tab = daemon.open("cat")
    for event, lifecycle in (("UserPromptSubmit", "working"), ("Stop", "finished")):
        fields = {"prompt_id": "p1"}
        payload = json.dumps({"session_id": "s1", "hook_event_name": event, **fields})
        done = daemon.run("roostctl", "claude-hook", event, input=payload, **daemon.tab_env(tab))
        assert json.loads(done.stdout) == {}
        if also_installed:
            daemon.hook(tab, event, **fields)
        daemon.wait_tab(tab, agent_lifecycle=lifecycle)
