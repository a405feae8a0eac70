"""The record of each agent: its ref, its launch, its dialogs and its end."""

import json
import os
import re
import shutil
import signal
import sqlite3
from contextlib import closing

import psutil
import pytest

from roostd.features import NAMES
from tests.harness import scripted
from tests.harness.machine import REPOSITORY, program, wait_for
from tests.harness.steady import copy_package

FAILS = ("sh", "-c", "echo unknown option; exit 3")


def agents(machine):
    return {agent["ref"]: agent for agent in machine.json("roost", "ls")["agents"]}


def ended(machine, ref):
    return wait_for(lambda: agents(machine)[ref].get("ended"))


def test_a_spawn_that_fails_leaves_its_status_and_screen(daemon):
    tab = daemon.run("roost", "spawn", "--name", "x", "--", *FAILS).stdout.strip()
    wait_for(lambda: tab not in daemon.tabs())
    for _ in range(2):
        for name in ("x", tab, "@1"):
            assert daemon.run("roost", "read", name).stdout == (
                "unknown option\n[exited with status 3]\n"
            )
        assert daemon.json("roost", "read", "x")["exit_status"] == 3
        waited = daemon.run("roost", "wait-done", "x", check=False)
        assert (waited.returncode, "exit status 3" in waited.stderr) == (2, True)
        daemon.run("roostctl", "wait", "--tab", "@1", "--gone")
        daemon.run("roostctl", "session", "restart")


def test_so_does_a_shell_and_one_that_was_to_be_prompted(daemon):
    failed = daemon.run("roost", "spawn", "--prompt", "hi", "--", *FAILS, check=False)
    assert (failed.returncode, "exit status 3" in failed.stderr) == (2, True)
    tab = daemon.run("roost", "spawn", "--name", "e", "--", "bash", "--bogus").stdout.strip()
    wait_for(lambda: tab not in daemon.tabs())
    assert daemon.json("roost", "read", "e")["exit_status"] == 2


def test_a_screen_that_may_show_a_prompt_is_not_stored(daemon):
    script = 'read x; echo "$x $0"; exit 1'
    tab = daemon.run("roost", "spawn", "--", "sh", "-c", script, "argument").stdout.strip()
    daemon.call("tab.set_state", tab_id=tab, state="idle")
    daemon.type(tab, "private\r")
    assert ended(daemon, "@1")["exit_status"] == 1
    assert "private argument" in daemon.run("roost", "read", tab).stdout
    daemon.stop()
    assert not any(b"private" in path.read_bytes() for path in daemon.state.glob("state.db*"))


def test_a_wrapped_agent_that_a_shutdown_ends_first_comes_back(daemon):
    scripted.install(daemon, "claude")
    tab = daemon.run("roost", "spawn", "--", "sh", "-c", "claude; true").stdout.strip()
    daemon.run("roost", "send", tab, "hello", "--wait")
    os.kill(scripted.pid_of(daemon, tab), signal.SIGTERM)
    wait_for(lambda: tab not in daemon.tabs())
    daemon.stop()
    assert tab in daemon.start().tabs()


def test_an_agent_is_one_record_from_its_launch_to_its_death(daemon):
    scripted.install(daemon, "claude")
    tab = daemon.shell(cwd="/usr")
    daemon.type(tab, "CLAUDE_CONFIG_DIR=/work claude --model opus --api-key hunter2\r")
    daemon.wait_text(tab, " ready")
    wait_for(lambda: "  idle  " in daemon.run("roost", "ls").stdout)
    assert daemon.run("roost", "send", "@1", "hello", "--wait").stdout == "re: hello\n"
    daemon.run("roost", "send", "@1", "ask")
    daemon.wait_lifecycle(tab, "waiting")
    daemon.wait_text(tab, "holding")
    (agent,) = agents(daemon).values()
    assert (agent["tab"], agent["source"], agent["lifecycle"]) == (tab, "claude", "waiting")
    assert agent["launch"] == {
        "command": ["claude", "--model", "opus"],
        "cwd": "/usr",
        "variables": {"CLAUDE_CONFIG_DIR": "/work"},
    }
    assert [dialog["text"] for dialog in agent["dialogs"]] == ["Needs permission to use Bash"]

    os.kill(agent["pid"], signal.SIGKILL)
    wait_for(lambda: ended(daemon, "@1").get("exit_status") == 137)
    assert ended(daemon, "@1")["cause"] == "died"
    assert "  died " in daemon.run("roost", "ls").stdout
    assert "holding" in daemon.run("roost", "read", "@1").stdout
    daemon.stop()
    stored = b"".join(path.read_bytes() for path in daemon.state.glob("state.db*"))
    assert b"re: hello" in stored and b"hunter2" not in stored


def test_a_ref_names_its_own_agent_and_not_the_next_one_in_the_tab(daemon):
    tab = scripted.start(daemon, program("bash"))
    daemon.run("roost", "send", "@1", "first", "--wait")
    assert f"tab {tab} is finished" in daemon.run("roost", "why", "@1").stdout
    daemon.run("roostctl", "wait", "--tab", "@1", "--state", "idle")
    assert daemon.call("tab.dump", tab_id="@1") == daemon.call("tab.dump", tab_id=tab)
    daemon.type(tab, "quit")
    daemon.wait_text(tab, "b'quit'")
    os.kill(agents(daemon)["@1"]["pid"], signal.SIGTERM)
    assert ended(daemon, "@1")["cause"] == "exited"

    daemon.wait_tab(tab, shell_state="at_prompt")
    daemon.write(".local/bin/codex", "#!/bin/sh\nprintf '\\033[?2004hsilent'; read x", 0o755)
    daemon.type(tab, "codex\r")
    daemon.wait_text(tab, "silent")
    assert daemon.refusal("tab.prompt", tab_id="@1", text="lost") == "no-agent"
    daemon.type(tab, "\ragent\r")
    wait_for(lambda: "@2" in agents(daemon))
    daemon.run("roost", "send", "@2", "second", "--wait")
    assert daemon.run("roost", "send", "@1", "lost", check=False).returncode == 2
    assert daemon.refusal("tab.close", tab_id="@1") == "not-found"
    assert daemon.refusal("tab.dump", tab_id="@9") == "not-found"
    replies = [daemon.run("roost", "read", ref).stdout for ref in ("@1", "@2", tab)]
    assert replies == ["re: first\n", "re: second\n", "re: second\n"]


@pytest.mark.parametrize("op", ["names.task", "doctor.check"])
def test_an_op_whose_tab_is_optional_is_answered_each_time(daemon, op):
    params = {"session": "nobody", "task": "t"} if op == "names.task" else {}
    raw = daemon.raw_socket()
    with raw.makefile("rb") as replies:
        for number in "123":
            raw.sendall(json.dumps({"id": number, "op": op, "params": params}).encode() + b"\n")
            assert json.loads(replies.readline())["id"] == number


def test_records_of_a_brand_that_this_build_lacks(daemon):
    daemon.configure("peers = on\nnames = on\nreminders = on\n")
    daemon.run(program("git"), "init", "--quiet")
    tabs = [scripted.start(daemon) for _ in range(2)]
    for tab in tabs:
        daemon.run("roost", "send", tab, "hello", "--wait")
    process = psutil.Process(daemon.pid())
    daemon.keeper().suspend()
    process.kill()
    with closing(sqlite3.connect(daemon.state / "state.db")) as store, store:
        store.execute("UPDATE records SET value = replace(value, '\"claude\"', '\"frob\"')")
    daemon.keeper().resume()
    wait_for(lambda: daemon.log().count("started") == 2, daemon.log)
    assert [agent["source"] for agent in agents(daemon).values()] == ["frob", "frob"]
    assert [peer["agent"] for peer in daemon.call("peers.list")["active"]] == ["frob", "frob"]
    assert daemon.run("roost", "doctor", check=False).stdout


@pytest.mark.parametrize("hook_fails", [False, True])
@pytest.mark.parametrize("branch", ["deep/new", "old"])
def test_a_spawn_that_cannot_start_leaves_nothing(daemon, branch, hook_fails):
    def git(*arguments):
        identity = ("-c", "user.name=t", "-c", "user.email=t@example.com")
        return daemon.run(program("git"), *identity, "-C", "repo", *arguments).stdout

    def everything():
        projects = [project["name"] for project in daemon.call("tab.list")["projects"]]
        return projects, git("branch"), git("worktree", "list"), list(daemon.home.glob("repo*"))

    daemon.write("repo/file", "")
    for step in (["init"], ["commit", "--allow-empty", "-m", "first"], ["branch", "old"]):
        git(*step)
    if hook_fails:
        daemon.write(
            "repo/.git/hooks/post-checkout", "#!/bin/sh\necho no-such-program >&2; exit 2", 0o755
        )
    before = everything()
    spawn = ("spawn", "--cwd", "repo", "--project", "new", "--worktree", branch)
    failed = daemon.run("roost", *spawn, "--", "no-such-program", check=False)
    assert (failed.returncode, "no-such-program" in failed.stderr) == (1, True)
    assert (everything(), agents(daemon)) == (before, {})


def test_replies_are_kept_even_with_no_store(machine):
    machine.write(".local/state/roostd/state.db", "not a database" * 100)
    tab = scripted.start(machine.start())
    assert machine.run("roost", "send", tab, "hello", "--wait").stdout == "re: hello\n"


def test_an_old_store_that_cannot_be_written_is_read_and_left_alone(machine):
    machine.state.mkdir(parents=True)
    store = machine.state / "state.db"
    shutil.copy(REPOSITORY / "tests/released/0.1.0/state.db", store)
    store.chmod(0o400)
    before = store.read_bytes()
    assert "read-only" in machine.start().call("identify")["persist_error"]
    assert machine.run("roost", "read", "api").stdout == "re: hello\n"
    machine.stop()
    assert store.read_bytes() == before


def test_the_daemon_runs_with_no_feature(machine, tmp_path):
    features = tmp_path / "roostd/features"
    copy_package(tmp_path)
    for name in NAMES:
        shutil.rmtree(features / name)
    with (features / "__init__.py").open("r+") as listing:
        text = re.sub(r"NAMES = \(.*?\)", "NAMES = ()", listing.read(), flags=re.DOTALL)
        listing.seek(0)
        listing.write(text)
        listing.truncate()
    machine.env["PYTHONPATH"] = str(tmp_path)
    tab = scripted.start(machine.start())
    machine.hook(tab, "Notification", session_id=agents(machine)["@1"]["session_id"], message="Hi")
    assert machine.wait_tab(tab, has_notification=True)["notification"]["body"] == "Hi"
    assert machine.refusal("names.list") == "unknown-op"
