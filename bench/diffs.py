"""Snapshots and diffs in a repository of 50,000 files, beside `git status`."""

import time

import psutil

from bench.common import Result, compare, running_machine
from roostd.daemon.store.folding import FOLD_SECONDS
from tests.harness.machine import wait_for

FILES, FILES_IN_A_FOLDER, EDITED = 50_000, 50, 20
ROUNDS, IDLE_SECONDS = 9, 5


def path_of(number):
    folder = number // FILES_IN_A_FOLDER
    return f"part{folder // 25}/folder{folder}/file{number}.txt"


def make_repository(machine):
    git = ("git", "-C", root := machine.home / "large")
    machine.run("git", "init", "-q", "-b", "main", root)
    files = "".join(f"M 644 inline {path_of(n)}\ndata <<E\nline {n}\nE\n" for n in range(FILES))
    commit = "commit refs/heads/main\ncommitter T <t@example.com> 0 +0000\ndata 0\n"
    machine.run(*git, "fast-import", "--quiet", input=commit + files)
    machine.run(*git, "checkout", "-qfb", "task")
    # Files as new as the index are read again by every status, which would flatter us.
    time.sleep(1.1)
    machine.run(*git, "status")
    return root


def timed(work):
    began = time.perf_counter()
    work()
    return (time.perf_counter() - began) * 1000


def measure():
    with running_machine() as machine:
        root = make_repository(machine)
        tab = machine.open("cat", cwd=str(root))
        daemon, client = psutil.Process(machine.pid()), machine.client()
        wait_for(lambda: machine.tab(tab).get("checkout"))

        def edit():
            for number in range(0, FILES, FILES // EDITED):
                with (root / path_of(number)).open("a") as file:
                    file.write("more\n")
            (root / "new.txt").write_text(f"{time.time()}\n")

        def beside_status(name, work, target="<= 2"):
            def ours():
                edit()
                return timed(work)

            def status():
                return timed(lambda: machine.run("git", "-C", root, "status"))

            return compare(name, "ms", ours, status, "git status", target, ROUNDS)

        def stat():
            assert len(client.call("diff.get", tab_id=tab, stat=True)["files"]) == EDITED + 1

        yield beside_status("--stat, from the daemon", stat)
        command = ("roost", "diff", tab, "--stat")
        yield beside_status("roost diff --stat", lambda: machine.run(*command))
        yield snapshots_beside_status(machine, tab, root, edit)

        wait_quiet(daemon)
        time.sleep(FOLD_SECONDS)  # The store folds its log once, after the last turn.
        before = activity(daemon)
        time.sleep(IDLE_SECONDS)
        yield Result("Wake-ups while idle", "", [activity(daemon) - before], target="<= 0")


def snapshots_beside_status(machine, tab, root, edit):
    """From a turn's end until its diff is answered, so with the comparison too."""
    daemon, client, ours, peer = psutil.Process(machine.pid()), machine.client(), [], []

    def end_turn():
        machine.report(tab, lifecycle="finished")
        assert len(client.call("diff.get", tab_id=tab, turn=0, stat=True)["files"]) == EDITED + 1

    machine.report(tab, "claim")
    for _ in range(ROUNDS):
        wait_quiet(daemon)
        machine.report(tab, lifecycle="working")
        client.call("diff.get", tab_id=tab, turn=0, stat=True)
        edit()
        peer.append(timed(lambda: machine.run("git", "-C", root, "status")))
        ours.append(timed(end_turn))
    return Result("A turn's snapshot, and its --stat", "ms", ours, peer, "git status", "<= 2")


def activity(daemon):
    return sum(daemon.num_ctx_switches())


def wait_quiet(daemon):
    """Until the tab's size has been measured, which follows a turn."""

    def is_quiet():
        before = activity(daemon)
        time.sleep(0.5)
        return activity(daemon) == before and not daemon.children()

    wait_for(is_quiet)
