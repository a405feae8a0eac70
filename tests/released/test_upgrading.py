"""What a released daemon was running, and what it stored, in the hands of ours."""

import os
import signal
import sys
from types import SimpleNamespace

import psutil
import pytest

from roost_protocol import schema
from tests.harness import scripted
from tests.harness.machine import SCRIPTS, is_running, program, wait_for
from tests.harness.ports import own_port

CONFIG = """\
names = on
peers = on
reminders = on
reminders-command = echo 0
reminders-turn-threshold = 100
"""
LONG_PROMPT = "naïve 日本語 \"quoted\" 'twice'\n" * 200 + "the end"
ASK_BACKGROUND = r"stty -icanon -echo; printf '\033]11;?\007'; cat -v"
# These move with the clock or a tab's output, or are asked for afresh by each daemon.
RELEASED_BRANDS = ("claude", "codex", "opencode", "copilot", "gemini", "pi", "cursor", "grok")
DRIFTING = ("last_active", "idle_seconds", "failed_reviews")


def start_agent(machine, *prompts, arguments="", **params):
    """Run the scripted agent as `claude` at a shell, and see all but the last turn to its end."""
    tab = machine.shell(**params)
    machine.type(tab, f"claude {arguments}\r")
    machine.wait_text(tab, " ready")
    machine.wait_tab(tab, hook_active=True)
    for text in prompts:
        machine.call("tab.prompt", tab_id=tab, text=text)
    return tab


def session_of(machine, tab):
    return machine.tab(tab)["ownership"]["session_id"]


def turns(machine, tab):
    numbers = [turn["number"] for turn in machine.call("tab.turns", tab_id=tab)["turns"]]
    return [
        machine.call("tab.turns", tab_id=tab, reply_of=number)["turns"][at]
        for at, number in enumerate(numbers)
    ]


def endings(machine, tab):
    return [(turn.get("outcome"), turn.get("reply")) for turn in turns(machine, tab)]


def finish(machine, tab, number):
    return machine.call("turn.wait", tab_id=tab, turn=number)["turn"]


def fill(machine):
    """Give the daemon some of everything that it keeps, and return the tabs."""
    repository = str(machine.home / "app")
    git = (program("git"), "-c", "user.name=T", "-c", "user.email=t@example.test")
    machine.run(*git, "init", "-q", "-b", "trunk", repository)
    machine.run(*git, "-C", repository, "commit", "-q", "--allow-empty", "-m", "first")
    machine.call("names.import", roster="crew", text="Ann\nBo\nCy\nDi\nEd\nFlo\nGus\nHal")
    machine.call("names.import", roster="flock", text="Wren\nÉmeu\nKea")
    machine.call("names.default", roster="crew")
    machine.call("names.link", cwd=repository, roster="flock")
    target = f"ssh://me@127.0.0.1:{own_port(machine)}"
    machine.call("host.add", label="box", target=target, transport="asyncssh")
    machine.call("session.set_theme", osc_colors={"foreground": "#aabbcc", "background": "#123456"})

    work = machine.call("project.create", name="work", cwd=repository)["project"]["id"]
    here, tabs = {"project_id": work, "cwd": repository}, SimpleNamespace(shell="1")
    machine.wait_tab("1", shell_state="at_prompt")
    machine.type("1", "cd /usr; seq 200; echo from$((1+1))before\r")
    machine.wait_text("1", "from2before")
    machine.wait_tab("1", shell_state="at_prompt", cwd="/usr")

    tabs.finished = start_agent(
        machine, "one", "fail", arguments="--model opus", title="mine", cols=101, rows=31, **here
    )
    finish(machine, tabs.finished, 2)
    machine.call("tab.prompt", tab_id=tabs.finished, text="hold")
    machine.wait_text(tabs.finished, "holding")
    machine.type(tabs.finished, "\x1b")
    finish(machine, tabs.finished, 3)
    machine.call("tab.prompt", tab_id=tabs.finished, text=LONG_PROMPT, token="long")
    finish(machine, tabs.finished, 4)

    tabs.working = start_agent(machine, "first", "hold", **here)
    tabs.waiting = start_agent(machine, "ask")
    tabs.suspended = start_agent(machine, "hold")
    for tab in (tabs.working, tabs.waiting, tabs.suspended):
        machine.wait_text(tab, "holding")
    machine.wait_lifecycle(tabs.waiting, "waiting")
    machine.type(tabs.suspended, "\x1a")
    machine.wait_tab(tabs.suspended, shell_state="at_prompt", state="none")

    tabs.reporter = machine.open("cat", title="build")
    report = {"session_id": "r1", "detail": "deploy?", "metadata": {"job": "7"}}
    alert = {"attention": "set", "title": "Build", "body": "Deploy it?"}
    machine.report(tabs.reporter, "claim", lifecycle="working", session_id="r1")
    machine.report(tabs.reporter, lifecycle="waiting", **report, **alert)

    spawned = machine.json("roost", "spawn", "--name", "gone", "--prompt", "bye", "--", "claude")
    tabs.closed = spawned["ref"]
    finish(machine, tabs.closed, 1)
    leaver = {"cwd": repository, "session_id": session_of(machine, tabs.closed)}
    machine.call("peers.close", caller=leaver, result="All done")
    pid = scripted.pid_of(machine, tabs.closed)
    machine.call("tab.close", tab_id=tabs.closed)
    wait_for(lambda: not is_running(pid))

    for tab, intent in ((tabs.finished, "Write the docs"), (tabs.working, "Fix the docs")):
        caller = {"cwd": repository, "session_id": session_of(machine, tab)}
        machine.call("peers.announce", caller=caller, intent=intent, files=[f"src/{tab}.py"])
        machine.call("peers.claim", caller=caller, paths=["docs"])
    wait_for(lambda: machine.tab(tabs.working).get("overlaps"))
    machine.call("names.task", tab_id=tabs.finished, task="ship it")
    machine.call("project.create", name="empty")
    machine.call("project.reorder", project_ids=[work])
    machine.call("tab.reorder", project_id=work, tab_ids=[tabs.working])
    machine.call("tab.focus", tab_id=tabs.working)
    return tabs


@pytest.fixture
def old(machine, release):
    """A user whose daemon is the release's, and has been busy."""
    scripted.install(machine.install(release.scripts), "claude").configure(CONFIG)
    machine.ids = fill(machine.start())
    assert release.runs_on(machine)
    return machine


def without(value, names):
    if isinstance(value, dict):
        return {key: without(item, names) for key, item in value.items() if key not in names}
    return [without(item, names) for item in value] if isinstance(value, list) else value


def read_all(machine, release):
    """What a client of the release can learn, other than from screens."""

    def read(op, **params):
        return release.view(op, machine.call(op, **params))

    identity, checks = read("identify"), read("doctor.check")["checks"]
    assert "persist_error" not in identity
    everything = {
        "selected": (identity["active_project_id"], identity["active_tab_id"]),
        "projects": read("tab.list")["projects"],
        "turns": {
            tab: release.view("tab.turns", {"turns": turns(machine, tab)})["turns"]
            for tab in vars(machine.ids).values()
        },
        "sizes": {
            tab: [read("tab.dump", tab_id=tab)[side] for side in ("cols", "rows")]
            for tab in machine.tabs()
        },
        "closed": read("tab.find_closed", name="gone"),
        "hosts": read("host.list"),
        "rosters": read("names.rosters"),
        "names": read("names.list", benched=True),
        "drafts": read("names.stats")["members"],
        "peers": read("peers.list"),
        "reminders": read("reminders.status"),
        "never fired": [
            check["id"]
            for check in checks
            if check["detail"] == "never" and check["id"].split(".")[1] in RELEASED_BRANDS
        ],
    }
    return without(everything, DRIFTING)


def read_live(machine, release):
    """What lasts only as long as the tabs' programs."""
    return {
        tab: (
            release.view("tab.dump", machine.call("tab.dump", tab_id=tab, scrollback=9999)),
            without(
                release.view("tab.why", machine.call("tab.why", tab_id=tab)), ["signals", "reason"]
            ),
        )
        for tab in machine.tabs()
    }


def programs(machine):
    """The pids of the tabs' shells and agents."""
    shells = {child.pid for child in machine.keeper().children()} - {machine.pid()}
    tabs = machine.ids
    agents = (tabs.finished, tabs.working, tabs.waiting, tabs.suspended)
    return shells | {machine.call("tab.why", tab_id=tab)["pid"] for tab in agents}


def assert_ours_runs(machine, release):
    assert not release.runs_on(machine)
    assert os.path.samefile(
        os.path.dirname(psutil.Process(machine.pid()).cmdline()[0]), os.path.dirname(sys.executable)
    )
    assert set(machine.call("identify")["fields"]) <= set(schema()["ops"])


def assert_it_carries_on(machine):
    """Ids are not reused, and what the release was told still holds."""
    tabs = machine.ids
    assert machine.run("roost", "read", "gone").stdout == "re: bye\n"
    assert machine.run("roost", "read", "mine", "--turn", 1).stdout == "re: one\n"
    asker = machine.open("sh", "-c", ASK_BACKGROUND)
    assert int(asker) > max(map(int, vars(tabs).values()))
    machine.wait_text(asker, "rgb:1212/3434/5656")
    projects = [int(project["id"]) for project in machine.call("tab.list")["projects"]]
    assert int(machine.call("project.create")["project"]["id"]) > max(projects)


def crash(machine):
    starts = machine.log().count("started")
    os.kill(machine.pid(), signal.SIGKILL)
    wait_for(lambda: machine.log().count("started") > starts, machine.log)


FINISHED = [
    ("done", "re: one"),
    ("failed", None),
    ("interrupted", None),
    ("done", f"re: {LONG_PROMPT}"),
]


@pytest.mark.parametrize("then_crash", [False, True], ids=["at once", "after a crash"])
def test_a_restart_adopts_the_running_tabs(old, release, then_crash):
    machine, tabs = old, old.ids
    before, live, pids = read_all(old, release), read_live(old, release), programs(old)
    keeper = machine.keeper()

    machine.install(SCRIPTS).run("roostctl", "session", "restart")
    if then_crash:  # The next daemon has only what ours made of the release's store.
        crash(machine)
    assert_ours_runs(machine, release)
    assert (machine.keeper(), programs(machine)) == (keeper, pids) and all(map(is_running, pids))
    assert read_all(machine, release) == before
    assert read_live(machine, release) == live
    assert endings(machine, tabs.finished) == FINISHED
    assert endings(machine, tabs.working) == [("done", "re: first"), (None, None)]
    assert endings(machine, tabs.waiting) == endings(machine, tabs.suspended) == [(None, None)]

    # The dialog still guards its tab, and a prompt that the release typed is not typed again.
    assert machine.refusal("tab.prompt", tab_id=tabs.waiting, text="x") == "blocked"
    assert machine.call("tab.prompt", tab_id=tabs.finished, text="x", token="long")["turn"] == 4

    machine.type(tabs.suspended, "fg\r")
    machine.wait_lifecycle(tabs.suspended, "working")
    for tab, number, reply in (
        (tabs.working, 2, "re: hold"),
        (tabs.waiting, 1, "re: ask"),
        (tabs.suspended, 1, "re: hold"),
    ):
        machine.type(tab, "\r")
        turn = finish(machine, tab, number)
        assert (turn["outcome"], turn["reply"]) == ("done", reply)
        assert turn["started_at"] == before["turns"][tab][-1]["started_at"]
        assert len(turns(machine, tab)) == number
        assert "dropped_reports" not in machine.wait_lifecycle(tab, "finished")
    assert machine.tab(tabs.waiting)["notification"]["generation"] == 2

    assert not machine.report(tabs.reporter, source="other", lifecycle="failed")["accepted"]
    assert machine.report(tabs.reporter, session_id="r1", lifecycle="finished")["accepted"]
    machine.type(tabs.shell, "echo $((2+2))after\r")
    machine.wait_text(tabs.shell, "4after")
    name = machine.tab(tabs.finished)["session_name"]
    again = machine.json("roost", "send", name, "again", "--wait")
    assert (again["turn"], again["reply"]) == (5, "re: again")
    assert_it_carries_on(machine)


def test_an_adopted_agent_is_still_watched_and_is_resumed(old, release):
    machine, tabs = old, old.ids
    session = session_of(machine, tabs.finished)
    machine.install(SCRIPTS).run("roostctl", "session", "restart")
    assert_ours_runs(machine, release)

    os.kill(scripted.pid_of(machine, tabs.working), signal.SIGKILL)
    assert finish(machine, tabs.working, 2)["outcome"] == "died"
    machine.call("tab.close", tab_id=tabs.waiting)
    assert finish(machine, tabs.waiting, 1)["outcome"] == "died"

    machine.stop()
    machine.start().wait_text(tabs.finished, f"ready --resume {session} --model opus")
    assert endings(machine, tabs.finished) == FINISHED


def test_a_stopped_store_opens_as_the_release_would_open_it(old, release):
    machine, tabs = old, old.ids
    running = read_all(machine, release)
    machine.configure(f"{CONFIG}resume-agents = off\n")
    machine.stop()
    stored = {path: path.read_bytes() for path in machine.state.glob("state.db*")}

    def reopen():
        for tab in machine.start().tabs():
            machine.wait_tab(tab, shell_state="at_prompt")
        # A turn that the stop cut short is ended by whichever daemon starts next.
        return without(read_all(machine, release), ["ended_at"])

    expected = reopen()
    machine.stop()
    for path in machine.state.glob("state.db*"):
        path.unlink()
    for path, data in stored.items():
        path.touch(0o600)
        path.write_bytes(data)

    machine.install(SCRIPTS)
    machine.env["ROOST_SHELL_FEATURES"] = "no-title"  # The release's shells set none.
    assert reopen() == expected
    assert_ours_runs(machine, release)
    machine.stop()
    assert reopen() == expected

    after = read_all(machine, release)
    for part in ("selected", "sizes", "closed", "hosts", "rosters", "drafts", "never fired"):
        assert after[part] == running[part]
    for tab in (tabs.finished, tabs.closed):
        assert after["turns"][tab] == running["turns"][tab]
    assert endings(machine, tabs.finished) == FINISHED
    assert endings(machine, tabs.working) == [("done", "re: first"), ("died", None)]
    assert_it_carries_on(machine)


@pytest.mark.parametrize("ending", ["stop", "reboot"])
def test_the_agents_in_its_store_are_resumed(old, release, ending):
    machine, tabs = old, old.ids
    before = machine.tabs()
    if ending == "stop":
        machine.stop()
    else:
        hang_up_and_kill(machine)

    machine.install(SCRIPTS).start()
    assert_ours_runs(machine, release)
    assert list(machine.tabs()) == list(before)
    for tab, flags in ((tabs.finished, " --model opus"), (tabs.working, ""), (tabs.waiting, "")):
        session = before[tab]["ownership"]["session_id"]
        machine.wait_text(tab, f"ready --resume {session}{flags}")
        resumed = machine.wait_tab(tab, session_name=before[tab]["session_name"])
        assert (resumed["cwd"], session_of(machine, tab)) == (before[tab]["cwd"], session)
    again = machine.json("roost", "send", "mine", "again", "--wait")
    assert (again["turn"], again["reply"]) == (5, "re: again")
    assert endings(machine, tabs.finished) == [*FINISHED, ("done", "re: again")]
    assert endings(machine, tabs.working) == [("done", "re: first"), ("died", None)]


def hang_up_and_kill(machine):
    """As a shutdown does: first the tabs' programs, then the daemon, with its log unfolded."""
    machine.run("roostctl", "session", "restart")  # So that no key was pressed just before the end.
    both = [machine.keeper(), psutil.Process(machine.pid())]
    for child in machine.keeper().children():
        if child not in both:
            child.send_signal(signal.SIGHUP)
    wait_for(lambda: not machine.tabs(), machine.tabs)
    for process in both:
        process.suspend()  # Or the one that goes last may replace the other.
    for process in both:
        process.kill()
    wait_for(lambda: not any(is_running(process.pid) for process in both))
