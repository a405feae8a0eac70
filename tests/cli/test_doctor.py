import json
import re
from pathlib import Path

import pytest

from roostd.cli.doctor_report import PLACES
from tests.harness.machine import wait_for


def entries(machine, **env):
    report = json.loads(machine.run("roost", "doctor", "--json", check=False, **env).stdout)
    for entry in report["entries"]:
        assert entry["status"] not in ("warn", "fail") or entry["fix"], entry
    return {entry["id"]: entry for entry in report["entries"]} | {"exit": report["exit_code"]}


def test_it_starts_and_writes_nothing(machine):
    found = entries(machine)
    assert (found["daemon.running"]["status"], found["exit"]) == ("warn", 0)
    assert not machine.state.exists() and not (machine.home / ".config").exists()


def test_the_last_hook_is_remembered_across_a_restart(daemon):
    tab = daemon.open("cat")
    assert entries(daemon)["agent.claude.last_fired"]["detail"] == "never"
    daemon.hook(tab, "SessionStart")
    daemon.wait_tab(tab, hook_active=True)
    assert entries(daemon)["agent.claude.owning"]["detail"] == f"tab {tab}"
    daemon.stop()
    assert entries(daemon.start())["agent.claude.last_fired"]["detail"].endswith("s ago")


def test_dropped_reports_a_silent_shell_and_a_stripped_environment(new_machine):
    daemon = new_machine(SHELL="/bin/sh").start()
    daemon.report("1")
    found = entries(daemon, ROOST_TAB_ID="1")
    statuses = [
        found[name]["status"]
        for name in ("tab.dropped_reports", "tab.shell_integration", "agent.hook_binary")
    ]
    assert (statuses, found["exit"]) == (["warn", "warn", "fail"], 1)
    assert "fix: " in daemon.run("roostctl", "doctor").stdout


def test_the_daemon_wires_what_the_key_allows_as_it_starts(machine):
    settings = machine.write(".claude/settings.json", "{}")
    machine.configure("agent-hooks = Claude  # mine\r\n")
    machine.start()
    wait_for(lambda: "agent-hook claude" in settings.read_text())
    assert [machine.call("agent.announce")["wired"] for _ in range(2)] == [["claude"], []]


def test_tab_wiring_can_be_turned_off(daemon):
    for config, expected in (("", 2), ("tab-wiring = off", 0), ("agent-hooks = off", 0)):
        daemon.configure(config)
        tab = daemon.open("sh", "-c", "echo found $(env | grep -c tab-wiring/).; cat")
        daemon.wait_text(tab, f"found {expected}.")


def test_the_checks_come_in_sections_and_warnings_name_their_page(machine):
    machine.write(".codex/config.toml", "")
    report = machine.json("roostctl", "doctor")
    sections = {it["id"]: it["checks"] for it in report["sections"]}
    assert list(sections) == ["env", "ui", "shell", "tab", "agents", "hosts"]
    checks = [check for found in sections.values() for check in found]
    assert sorted(checks, key=str) == sorted(report["entries"], key=str)
    for check in checks:
        assert {"id", "kind", "status"} <= set(check)
        assert bool(check["manual"]) == (check["status"] in ("warn", "fail"))
    assert "agent.codex.wired" in [check["id"] for check in sections["agents"]]
    agents = machine.run("roost", "doctor").stdout.split("\nAgents\n")[1]
    assert "agent.codex.wired" in agents and "see: docs/hooks.md#commands" in agents


@pytest.mark.parametrize("page", sorted({page for _, page in PLACES.values()}))
def test_each_page_that_doctor_names_exists(page):
    file, _, anchor = page.partition("#")
    text = (Path(__file__).parents[2] / "docs" / file).read_text()
    headings = re.findall(r"^#+ (.*)", text, re.MULTILINE)
    assert not anchor or anchor in [it.lower().replace(" ", "-") for it in headings]
