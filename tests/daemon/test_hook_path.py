import json

from roostd.brands.base import hook_command


def test_hooks_move_the_tab(daemon):
    tab = daemon.open("cat")
    for event, fields, lifecycle in [
        ("SessionStart", {"source": "startup", "model": "opus"}, "inactive"),
        ("UserPromptSubmit", {}, "working"),
        ("PermissionRequest", {"tool_name": "Bash"}, "waiting"),
        ("PostToolUse", {"tool_name": "Bash"}, "working"),
        ("Stop", {}, "finished"),
    ]:
        assert daemon.hook(tab, event, **fields) == {}
        shown = daemon.wait_tab(tab, agent_lifecycle=lifecycle, hook_active=True)
    assert shown["ownership"]["metadata"] == {"model": "opus", "source": "startup"}
    daemon.hook(tab, "SessionEnd")
    daemon.wait_tab(tab, hook_active=False)


def test_roostctl_forwards_a_hook_too(daemon):
    tab = daemon.open("cat")
    payload = json.dumps({"session_id": "s", "hook_event_name": "SessionStart"})
    done = daemon.run("roostctl", "agent-hook", "claude", input=payload, **daemon.tab_env(tab))
    assert done.stdout.strip() == "{}"
    daemon.wait_tab(tab, hook_active=True)


def test_a_hook_is_harmless_whatever_it_gets(daemon):
    tab = daemon.open("cat")
    for env in ({}, daemon.tab_env(tab), daemon.tab_env("99")):
        for payload in ("", "[1]", "{broken", '{"hook_event_name": "SessionStart"}'):
            assert (
                daemon.run("sh", "-c", hook_command("claude"), input=payload, **env).stdout == "{}"
            )
    assert daemon.run("roostctl", "agent-hook", "--nonsense").stdout.strip() == "{}"
    assert not daemon.tab(tab)["hook_active"]
