import pytest


def test_it_sets_one_key_and_needs_no_daemon(machine):
    machine.configure("# mine\n")
    config = machine.home / ".config/roost/config.conf"
    assert machine.json("roost", "wiring")["wiring"] == "on"
    for choice in ("off", "on"):
        assert machine.json("roost", "wiring", choice)["active"] == (choice == "on")
        assert config.read_text().split("\n")[0] == "# mine"
        assert config.read_text().count("tab-wiring") == 1
        assert f"tab-wiring = {choice}" in config.read_text()


def test_it_says_when_consent_overrules_it(machine):
    machine.configure("agent-hooks = off\n")
    done = machine.run("roost", "wiring", "on", check=False)
    assert done.returncode == 1 and "agent-hooks = off" in done.stdout


@pytest.mark.slow
def test_new_tabs_follow_it_and_on_rewrites_the_files(daemon):
    daemon.call("agent.announce")  # Answers once the daemon has written the files.
    hooks = daemon.state / "tab-wiring/claude/hooks/hooks.json"
    hooks.write_text("{}")
    for choice, expected in (("off", 0), ("on", 2)):
        daemon.run("roost", "wiring", choice)
        tab = daemon.open("sh", "-c", "echo found $(env | grep -c tab-wiring/).; cat")
        daemon.wait_text(tab, f"found {expected}.")
    assert "PermissionRequest" in hooks.read_text()
