import json
import os
import sys

import pytest

from tests.harness.machine import wait_for
from tests.hosts.conftest import connect

WRITE_ENVIRONMENT = (
    "import json, os; json.dump(dict(os.environ), open('new', 'w')); os.rename('new', 'env.json')"
)


def spawned_environment(caller, machine, *options, **env):
    command = (sys.executable, "-IS", "-c", WRITE_ENVIRONMENT)
    done = caller.run("roost", "spawn", *options, "--", *command, **env)
    path = machine.home / "env.json"
    wait_for(path.exists)
    found = json.loads(path.read_text())
    path.unlink()
    return found, done.stderr


def test_the_callers_environment_replaces_the_daemons(new_machine):
    machine = new_machine()
    machine.run("roostctl", "session", "start", CLAUDE_CONFIG_DIR="/daemons")
    own = {"KEY": "s3cret\nvalue", "RAW": os.fsdecode(b"\xff"), "A.B": "", "BIG": "x" * 100_000}
    env, said = spawned_environment(machine, machine, **own, CLAUDECODE="1", TMUX="x", TERM="vt52")
    assert env.items() >= own.items()
    assert not {"CLAUDE_CONFIG_DIR", "CLAUDECODE", "TMUX"} & env.keys()
    assert (env["TERM"], said) == ("xterm-256color", "")
    nested, _ = spawned_environment(machine, machine, **env)
    assert {name for name in nested if nested[name] != env.get(name)} == {"ROOST_TAB_ID"}
    machine.stop()
    assert not any(b"s3cret" in it.read_bytes() for it in machine.state.rglob("*") if it.is_file())


@pytest.mark.slow
def test_a_daemon_of_the_first_release_still_spawns(new_machine, release):
    machine = new_machine()
    machine.run(release.scripts / "roostctl", "session", "start")
    path = f"{machine.env['PATH']}:/mine"
    env, said = spawned_environment(machine, machine, PATH=path)
    assert env["PATH"] == path
    assert "may use another account" in said


def test_a_host_gives_its_login_environment_as_it_is_now(new_machine):
    client, host = new_machine(), new_machine()
    host.run("roostctl", "session", "start", REMOVED="1")
    connect(client, host)
    for account, ending in (("/one", ""), ("/two", "exit")):
        host.write(".bash_profile", f"echo hello; export CLAUDE_CONFIG_DIR={account}; {ending}")
        env, said = spawned_environment(client, host, "--host", "box", CALLERS="1")
        assert (env["CLAUDE_CONFIG_DIR"], "incomplete" in said) == (account, bool(ending))
        assert not {"CALLERS", "REMOVED"} & env.keys()
    host.write(".bash_profile", "kill -9 $$")
    done = client.run("roost", "spawn", "--host", "box", "--", "cat", check=False)
    assert done.returncode
    assert "nothing was started" in done.stderr


def test_a_name_is_given_once(daemon):
    repository = daemon.home / "work/repo"
    daemon.run("git", "init", repository)
    author = ("-c", "user.name=a", "-c", "user.email=a@example.com")
    daemon.run("git", "-C", repository, *author, "commit", "--allow-empty", "-m", "first")
    spawn = ("roost", "spawn", "--name", "fix", "--cwd", repository, "--worktree")
    racers = [daemon.popen(*spawn, branch, "--", "cat") for branch in "ab"]
    assert sorted(racer.wait() for racer in racers) == [0, 1]
    assert "already named 'fix'" in daemon.run(*spawn, "c", "--", "cat", check=False).stderr
    assert len(daemon.run("git", "-C", repository, "branch").stdout.splitlines()) == 2


def test_a_given_name_wins_over_a_programs_title(daemon):
    other = daemon.open("sh", "-c", r"printf '\033]2;fix\007the other'; cat")
    daemon.wait_tab(other, title="fix")
    assert "the other" in daemon.run("roostctl", "tab", "dump", "--tab", "fix").stdout
    command = (sys.executable, "-IS", "-c", "input('the named one'); exit(3)")
    named = daemon.run("roost", "spawn", "--name", "fix", "--", *command).stdout.strip()
    daemon.wait_text(named, "the named one")
    daemon.run("roostctl", "tab", "send", "--tab", "fix", "\n")
    wait_for(lambda: named not in daemon.tabs())
    assert "the named one" in daemon.run("roost", "read", "fix").stdout
    assert (
        "has closed" in daemon.run("roostctl", "tab", "close", "--tab", "fix", check=False).stderr
    )
    daemon.run("roost", "spawn", "--name", "fix", "--", "cat")
