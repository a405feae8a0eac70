import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tests.harness import scripted
from tests.harness.machine import Repeat, program, wait_for
from tests.harness.terminal import Terminal
from tests.hosts.conftest import fleet, wait_link  # noqa: F401
from tests.ui.conftest import Ui


def roost(machine, *argv, **options):
    done = machine.run("roost", *argv, check=False, **options)
    return done.returncode, done.stdout.strip()


@pytest.fixture
def agent(daemon):
    assert roost(
        scripted.install(daemon), "spawn", "--name", "a", "--prompt", "hi", "--", "agent"
    ) == (0, "2")
    assert roost(daemon, "wait-done", "a") == (0, "2 turn 1 done")
    return daemon


def test_any_text_arrives_whole_and_once(agent):
    for text in ("two\nlines", "x" * 100_000 + " é", "-flag", "a\x1b[201~\rb"):
        expected = "re: " + text.replace("\x1b", "␛").replace("\r", "\n")
        assert roost(agent, "send", "a", "-", "--wait", input=text + "\n") == (0, expected)
    assert roost(agent, "read", "a", "--turn", 2) == (0, "re: two\nlines")
    assert len(agent.call("tab.turns", tab_id="2")["turns"]) == 5


def test_each_outcome_has_its_exit_status(agent):
    failed = agent.run("roost", "send", "a", "fail", "--wait", check=False)
    assert failed.returncode == 1 and "rate_limit" in failed.stderr

    assert roost(agent, "send", "a", "hold") == (0, "3")
    assert roost(agent, "wait-done", "a", "--timeout", 0.1)[0] == 1
    assert roost(agent, "wait-done", "a", "--turn", 1)[0] == 0
    assert roost(agent, "send", "a", "later", "--timeout", 0.1)[0] == 6
    agent.type("2", "\x1b")
    assert roost(agent, "wait-done", "a")[0] == 5
    fallback = agent.run("roost", "read", "a")
    assert "holding" in fallback.stdout and "screen" in fallback.stderr

    roost(agent, "send", "a", "hold")
    os.kill(scripted.pid_of(agent, "2"), signal.SIGKILL)
    wait_for(lambda: "2" not in agent.tabs())
    assert [
        roost(agent, *argv)[0]
        for argv in (("wait-done", "a"), ("wait-done", "99"), ("send", "a", "x"))
    ] == [2] * 3
    assert roost(agent, "read", "a", "--turn", 1) == (0, "re: hi")


def test_it_refuses_a_dialog_a_draft_and_a_shell(agent):
    ui = Ui(agent)
    ui.wait_focus("1")
    roost(agent, "send", "a", "ask")
    agent.wait_lifecycle("2", "waiting")
    assert roost(agent, "send", "a", "no")[0] == 3
    assert roost(agent, "next-blocked") == (0, "2")
    ui.wait_focus("2")
    queued = agent.popen("roost", "send", "a", "queued", "--when-idle", "--wait")
    ui.wait_text("holding")
    ui.type("y")
    assert queued.communicate()[0] == "re: queued\n"

    ui.type("my draft ")
    agent.wait_text("2", "my draft")
    assert roost(agent, "send", "a", "no")[0] == 3
    assert roost(agent, "send", "a", "forced", "--force", "--wait") == (0, "re: my draft forced")

    tab = scripted.start(agent, program("dash"))
    os.kill(scripted.pid_of(agent, tab), signal.SIGKILL)
    agent.wait_text(tab, "Killed")
    assert roost(agent, "send", tab, "touch ran")[0] == 2
    assert "touch" not in agent.screen(tab)


def test_neither_a_later_shell_nor_an_argument_passes_for_an_agent(daemon):
    _, tab = roost(daemon, "spawn", "--", "sh", "-c", "PS1=ready exec sh")
    daemon.wait_text(tab, "ready")
    assert roost(daemon, "send", tab, "touch ran")[0] == 2

    daemon.write("claude.md", "notes\n")
    tab = daemon.open("tail", "-f", str(daemon.home / "claude.md"))
    daemon.wait_text(tab, "notes")
    assert roost(daemon, "send", tab, "hello", "--timeout", 3)[0] == 2


def test_a_sender_that_waits_at_a_dialog_holds_up_no_refusal_and_no_force(agent):
    roost(agent, "send", "a", "ask")
    agent.wait_lifecycle("2", "waiting")
    queued = agent.popen("roost", "send", "a", "queued", "--when-idle")
    wait_for(lambda: psutil.Process(queued.pid).net_connections("unix"))
    assert roost(agent, "send", "a", "no", "--timeout", 3)[0] == 3
    forced = agent.popen("roost", "send", "a", "y", "--force")
    agent.wait_text("2", "[200~y")
    for sender in (queued, forced):
        sender.kill()
        sender.communicate()


def test_a_wait_ends_when_the_agent_leaves_before_its_turn(daemon):
    tab = scripted.start(daemon, program("dash"))
    waiter = daemon.popen("roost", "wait-done", tab)
    daemon.type(tab, "quit")
    daemon.wait_text(tab, "quit")
    press = Repeat(lambda: daemon.type(tab, "\r"))
    wait_for(lambda: waiter.poll() is not None or press())
    waiter.communicate()
    assert waiter.returncode == 2


def test_a_prompt_that_begins_no_turn_is_typed_once(daemon):
    tab = daemon.open("sh", "-c", "stty -icanon -echo; echo ready; cat")
    daemon.wait_text(tab, "ready")
    daemon.report(tab, "claim")
    for _ in range(2):
        assert (
            daemon.refusal("tab.prompt", tab_id=tab, text="once", start_seconds=1, token="t")
            == "stalled"
        )
    assert daemon.screen(tab).count("once") == 1
    assert daemon.refusal("tab.prompt", tab_id=tab, text="more") == "draft"


def test_a_prompt_waits_out_a_start_up_dialog(daemon):
    scripted.install(daemon)
    script = (
        r"printf '\033[?2004hDo you trust this folder?\n'; read a; echo got:$a:; clear; exec agent"
    )
    assert roost(daemon, "spawn", "--prompt", "x", "--timeout", 2, "--", "sh", "-c", script) == (
        6,
        "2",
    )
    assert daemon.screen("2") == "Do you trust this folder?"
    sender = daemon.popen("roost", "send", "2", "hello", "--when-idle", "--wait")
    daemon.type("2", "\r")
    assert sender.communicate()[0] == "re: hello\n"


def test_a_worktree_is_made_once_and_kept(daemon):
    daemon.run(
        "sh",
        "-c",
        "git init -q r && "
        "git -C r -c user.name=a -c user.email=a@example.test commit -q --allow-empty -m x",
    )
    spawn = ("spawn", "--cwd", "r", "--worktree", "fix/it", "--", "sh", "-c", "echo x >>work; cat")
    work = daemon.home / "r.worktrees/fix/it/work"
    for count in (1, 2):
        tab = daemon.json("roost", *spawn)["ref"]
        wait_for(lambda count=count: work.exists() and work.read_text() == "x\n" * count)
        daemon.call("tab.close", tab_id=tab)
    assert (
        "not in a git repository"
        in daemon.run("roost", "spawn", "--worktree", "b", "--", "cat", check=False).stderr
    )


def test_a_wait_outlasts_a_cut_link_and_both_daemons(fleet):  # noqa: F811
    client, host = fleet.client, scripted.install(fleet.host)
    ref = client.json("roost", "spawn", "--host", "box", "--prompt", "hold", "--", "agent")["ref"]
    local = scripted.start(client)
    roost(client, "send", local, "hold")
    waiter = client.popen("roost", "wait-done", ref, local, "--any", "--json")
    # The main thread, one for each tab, and one that listens for the stop of each daemon.
    wait_for(lambda: len(psutil.Process(waiter.pid).threads()) == 5)
    fleet.relay.state = "cut"
    wait_link(client, state="disconnected")
    os.kill(client.pid(), signal.SIGKILL)
    host.call("session.restart")
    wait_for(lambda: host.log().count("started") == 2)
    host.type("2", "\r")
    fleet.relay.state = "open"
    (result,) = json.loads(waiter.communicate()[0])["results"]
    assert (result["ref"], result["reply"], waiter.returncode) == (ref, "re: hold", 0)


def test_200_turns_from_four_senders_to_five_agents(daemon):
    tabs = [scripted.start(daemon) for _ in range(5)]

    def send_all(sender):
        for number in range(50):
            text = f"message {sender}.{number}"
            tab = tabs[(number + sender // 2) % 5]  # Two at a time want the same agent.
            assert roost(daemon, "send", tab, text, "--when-idle", "--wait") == (0, f"re: {text}")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(send_all, range(4)))
    assert [len(daemon.call("tab.turns", tab_id=tab)["turns"]) for tab in tabs] == [40] * 5


def test_roostctl_waits(agent):
    prompted = agent.json("roostctl", "tab", "prompt", "--tab", "a", "ask", "--timeout", 60)
    assert (prompted["turn"], prompted["state"]) == (2, "needs_input")
    wait = ("roostctl", "wait", "--tab", "2")
    assert agent.run(*wait, "--state", "idle", "--timeout", 0, check=False).returncode == 4
    waiters = [
        agent.popen(*wait, "--no-timeout", *what)
        for what in (["--state", "idle", "--text", "re: 'ask'"], ["--gone"])
    ]
    agent.type("2", "y")
    assert waiters[0].wait() == 0
    agent.call("tab.close", tab_id="2")
    assert waiters[1].wait() == 0


def test_the_skill_installs_but_replaces_nothing(machine):
    mine = machine.write(".codex/skills/roost/SKILL.md", "mine")
    machine.write(".claude/settings.json", "{}")
    assert roost(machine, "skill", "--install")[0] == 1
    assert (machine.home / ".claude/skills/roost/SKILL.md").read_text().strip() == roost(
        machine, "skill"
    )[1]
    assert mine.read_text() == "mine"


@pytest.mark.parametrize(
    ("shell", "rc", "line"),
    [
        ("bash", ".bashrc", 'eval "$(roost completion bash)"; echo loaded'),
        (
            "zsh",
            ".zshrc",
            'autoload compinit; compinit -u; eval "$(roost completion zsh)"; echo loaded',
        ),
        ("fish", ".config/fish/config.fish", "roost completion fish | source; echo loaded"),
    ],
)
def test_completion_in_a_real_shell(daemon, shell, rc, line):
    daemon.open("cat", title="reviewer")
    daemon.write(rc, line)
    terminal = Terminal(daemon, program(shell), "-i")
    terminal.wait_text("loaded")
    terminal.type("roost wait-d\trevi\t--ti\t")
    terminal.wait_text("roost wait-done reviewer --timeout")
