"""Diffs and sizes, on real repositories, with the scripted agent."""

import os
import shutil
import subprocess
from contextlib import nullcontext
from types import SimpleNamespace

import pytest
import trio

from roostd.core.changes import Changes
from roostd.daemon.store.table import Table
from roostd.features.diffs import keeping
from roostd.git import objects, snapshots
from roostd.git.blobs import MAX_FILE_BYTES
from roostd.git.repository import place_of
from tests.harness import scripted
from tests.harness.machine import program, wait_for
from tests.harness.tmux import Tmux, wait_agent

ODD = ["a b", 'q"\\x', "new\nline", "-dash", ":(top)*", "é\x1b[31m", os.fsdecode(b"bad\xff")]


class Repository:
    def __init__(self, machine, files, name="repo", init=()):
        self.machine, self.root = machine, machine.home / name
        self.root.mkdir()
        self.git("init", "-q", "-b", "main", *init)
        if files:
            self.write(files)
            self.commit()

    def git(self, *arguments, stdin=b"", check=True):
        who = ("-c", "user.name=T", "-c", "user.email=t@example.com")
        command = [program("git"), "-C", self.root, *who, *arguments]
        env = self.machine.env
        return subprocess.run(
            command, env=env, input=stdin, stdout=subprocess.PIPE, check=check
        ).stdout

    def write(self, files):
        for name, body in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_bytes(body if isinstance(body, bytes) else body.encode())

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "-qm", "work")

    def open(self):
        return self.machine.open("cat", cwd=str(self.root))

    def agent(self):
        machine = scripted.install(self.machine)
        # Its tab is elsewhere, so only its hooks say where it works.
        tab = machine.open("sh", "-c", 'cd "$0" && exec "$1"', self.root, machine.bin / "agent")
        machine.wait_text(tab, " ready")
        machine.wait_tab(tab, hook_active=True)
        return tab

    def private_files(self):
        return {it: it.stat().st_mtime_ns for it in (self.root / ".git").rglob("*")}


def run_prompt(command):
    """A hook does not wait for a daemon that has stalled, but a request does."""
    return f"run ~/.local/bin/roostctl identify >/dev/null; {command}"


def work(machine, tab, command):
    work_on(machine, tab, run_prompt(command))


def work_on(machine, tab, prompt):
    machine.run("roost", "send", tab, prompt)
    machine.run("roost", "wait-done", tab)


def changes(machine, tab, **params):
    files = machine.call("diff.get", tab_id=tab, **params)["files"]
    return {it["path"]: it.get("cut") or (it["status"], it["added"], it["removed"]) for it in files}


def piped(machine, *arguments):
    return machine.popen("roost", "diff", *arguments, text=False).communicate()[0]


def size(machine, tab):
    found = machine.tab(tab).get("checkout")
    return found and (found["branch"], *(found.get(it, 0) for it in ("files", "added", "removed")))


def wait_size(machine, tab, expected):
    wait_for(lambda: size(machine, tab) == expected, lambda: machine.tab(tab))


@pytest.mark.parametrize("algorithm", ["sha1", "sha256"])
def test_the_patch_applies_and_the_repository_is_untouched(daemon, algorithm):
    files = dict.fromkeys((*ODD, "gone/deep/f", "to-dir", "to-file/f", "to-link", "x"), "one\n")
    files |= {"crlf": "a\r\nb\r\n", "latin": b"\xe9\n", "bin": b"\0\1", "old": "moved\n" * 9}
    repo = Repository(daemon, files, init=[f"--object-format={algorithm}"])
    repo.git("switch", "-qc", "task")
    repo.write({"committed": "c\n"})
    repo.commit()
    for name in ("gone", "to-file"):
        shutil.rmtree(repo.root / name)
    for name in ("to-dir", "to-link"):
        (repo.root / name).unlink()
    (repo.root / "to-link").symlink_to("x")
    (repo.root / "x").chmod(0o755)
    repo.git("mv", "old", "new")
    repo.write(dict.fromkeys(ODD, "one\ndiff --git a/x b/x"))
    repo.write({"crlf": "a\r\nc\r\n", "latin": b"\xe8\n", "bin": b"\0\2", "to-file": "f\n"})
    repo.write({"to-dir/f": "d\n", "empty": "", "known-content": "c\n"})
    ran = f"touch {repo.root}/.git/ran"
    settings = {"diff.noprefix": "true", "color.ui": "always", "core.untrackedCache": "true"}
    for key, value in (settings | {"diff.external": ran, "core.fsmonitor": ran}).items():
        repo.git("config", key, value)

    before, tab = repo.private_files(), repo.open()
    patch, listed = piped(daemon, tab), changes(daemon, tab)
    assert repo.private_files() == before
    assert listed["crlf"] == ("modified", 1, 1) and listed["new"] == ("renamed", 0, 0)
    assert listed["bad\\xff"] == listed["new\nline"] == ("modified", 1, 0)

    repo.git("config", "--unset", "core.fsmonitor")
    repo.commit()
    expected = repo.git("rev-parse", "HEAD^{tree}")
    repo.git("switch", "-q", "main")
    repo.git("apply", "--cached", "--whitespace=nowarn", stdin=patch)
    assert repo.git("write-tree") == expected


def test_a_terminal_gets_inert_text(daemon):
    repo = Repository(daemon, {})
    repo.write({"t\x1b]2;named\x07": "\x1b]2;owned\x07\u202eevil\r\n"})
    tab = daemon.shell(cwd=str(repo.root))
    daemon.type(tab, f"{daemon.bin}/roost diff {tab}; {daemon.bin}/roost diff {tab} --stat\r")
    daemon.wait_text(tab, "1 file, +1 -0")
    assert r"+\x1b]2;owned\x07\u202eevil\r" in daemon.screen(tab)
    assert r"t\x1b]2;named\x07" in daemon.screen(tab)


def test_what_cannot_be_stored_is_named_and_no_filter_runs(daemon):
    repo = Repository(daemon, {"kept-crlf": "a\r\nb\r\n"})
    repo.git("config", "filter.shout.clean", "touch .git/ran; tr a-z A-Z")
    repo.git("config", "filter.shout.required", "true")
    repo.write({".gitattributes": "* text=auto\n*.up filter=shout\n", "a.up": "a\n", "b.up": "b\n"})
    repo.write({"lf": "a\nb\n"})
    repo.commit()
    (repo.root / ".git/ran").unlink()
    repo.write({"b.up": "more\n", "kept-crlf": "a\r\nc\r\n", "lf": "a\r\nc\r\n"})
    repo.write({"huge": b"x" * (MAX_FILE_BYTES + 1)})
    Repository(daemon, {"f": "f"}, "repo/nested")
    os.mkfifo(repo.root / "pipe")
    tab = repo.open()
    assert changes(daemon, tab) == {
        "b.up": "git stores it through the filter shout",
        "huge": "it is over 8 MiB",
        "kept-crlf": ("modified", 1, 1),
        "lf": ("modified", 1, 1),
    }
    done = daemon.run("roost", "diff", tab, check=False)
    assert done.returncode == 1 and "huge" not in done.stdout
    assert "huge is not shown" in done.stderr and "nested/ is a repository" in done.stderr
    assert not (repo.root / ".git/ran").exists()


def test_sparse_checkouts_submodules_and_a_merge_in_progress(daemon):
    inner = Repository(daemon, {"f": "1\n"}, "inner")
    repo = Repository(daemon, {"in/f": "1\n", "out/f": "1\n"})
    repo.git("-c", "protocol.file.allow=always", "submodule", "-q", "add", inner.root, "sub")
    repo.commit()
    for branch in ("theirs", "ours"):
        repo.git("switch", "-qc", branch, "main")
        repo.write({"in/f": branch + "\n"})
        repo.commit()
    repo.git("sparse-checkout", "set", "--sparse-index", "in")
    repo.git("merge", "theirs", check=False)
    repo.git("-C", "sub", "commit", "-qm", "moved", "--allow-empty")
    repo.write({"sub/f": "2\n"})
    tab = repo.open()
    assert changes(daemon, tab) == {
        "in/f": ("modified", 5, 1),
        "sub": ("modified", 1, 1),
    }
    said = daemon.run("roost", "diff", tab, "--stat").stderr
    assert "in/f has an unresolved conflict" in said and "inside the submodule sub" in said


def test_a_large_diff_fits_in_a_reply(daemon):
    repo = Repository(daemon, {})
    repo.write(dict.fromkeys("abcd", ("\x01" * 99 + "\n") * 20000) | {"z": "small\n"})
    found = changes(daemon, repo.open())
    assert "first 1 MiB" in found["a"] and "over 12 MiB" in found["d"]
    assert found["z"] == ("added", 1, 0)


@pytest.mark.slow
def test_each_turn_has_its_diff_until_it_is_forgotten(daemon):
    repo = Repository(daemon, {"a": "1\n"})
    tab = repo.agent()
    work(daemon, tab, "echo 2 >>a; echo new >b")
    first = {"a": ("modified", 1, 0), "b": ("added", 1, 0)}
    assert changes(daemon, tab, turn=1) == first
    repo.write({"users": "between turns\n"})
    work(daemon, tab, "echo 3 >>a; rm b")
    second = {"a": ("modified", 1, 0), "b": ("deleted", 0, 1)}
    assert changes(daemon, tab, turn=0) == second
    wait_size(daemon, tab, ("main", 2, 3, 0))
    assert "are 1, 2" in daemon.run("roost", "diff", tab, "--turn", 3, check=False).stderr

    daemon.call("tab.close", tab_id=tab)
    daemon.run("roostctl", "session", "restart")
    assert (changes(daemon, "@1", turn=1), changes(daemon, tab, turn=2)) == (first, second)
    assert changes(daemon, "@1").keys() == {"a", "users"}
    assert "+3\n" in daemon.run("roost", "diff", "@1", "--turn", "last").stdout

    daemon.run("roost", "forget", "@1")
    wait_for(lambda: not os.listdir(daemon.state / "snapshots"))
    assert daemon.refusal("diff.get", tab_id=tab, turn=1) == "not-found"


@pytest.mark.slow
def test_a_shared_turn_says_so_and_forgetting_spares_the_other(daemon):
    repo = Repository(daemon, {"a": "1\n"})
    holder, other = repo.agent(), repo.agent()
    daemon.run("roost", "send", holder, "hold")
    work(daemon, other, "echo 2 >>a")
    said = daemon.run("roost", "diff", holder, "--turn", 1).stderr
    assert f"with claude @2 in tab {other}" in said and "has not ended" in said
    assert daemon.call("diff.get", tab_id=other, turn=1)["shared_with"] == [
        f"claude @1 in tab {holder}"
    ]
    daemon.type(holder, "\r")
    daemon.run("roost", "wait-done", holder)
    work(daemon, holder, "echo secret >b")
    assert not daemon.call("diff.get", tab_id=holder, turn=2).get("shared_with")

    name = repo.git("hash-object", "b").decode().strip()
    (stored,) = daemon.state.glob(f"snapshots/*/{name[:2]}/{name[2:]}")
    (repo.root / "b").unlink()
    daemon.run("roost", "forget", holder)
    wait_for(lambda: not stored.exists())
    assert changes(daemon, other, turn=1) == {"a": ("modified", 1, 0)}


@pytest.mark.slow
def test_a_turn_whose_commit_was_pruned_says_so(daemon):
    repo = Repository(daemon, {"a": "1\n"})
    work(daemon, tab := repo.agent(), "echo 2 >>a")
    assert changes(daemon, tab, turn=1)
    repo.git("commit", "-qam", "again", "--amend")
    repo.git("reflog", "expire", "--expire=now", "--all")
    repo.git("gc", "-q", "--prune=now")
    assert "has pruned" in daemon.run("roost", "diff", tab, "--turn", 1, check=False).stderr


@pytest.mark.slow
def test_sizes_follow_commands_and_tools_and_ls_groups_by_repository(daemon):
    repo = Repository(daemon, {"a": "1\n"})
    repo.git("worktree", "add", "-q", side := daemon.home / "side")
    outside = daemon.open("cat")
    assert "BRANCH" not in daemon.run("roost", "ls").stdout
    assert "not in a git checkout" in daemon.run("roost", "diff", outside, check=False).stderr
    shell, between = daemon.shell(cwd=str(repo.root)), daemon.open("cat")
    bystander, linked = repo.open(), daemon.open("cat", cwd=str(side))
    wait_size(daemon, linked, ("side", 0, 0, 0))
    daemon.type(shell, "echo 2 >>a\r")
    wait_size(daemon, bystander, ("main", 1, 1, 0))
    rows = daemon.run("roost", "ls").stdout.splitlines()[-5:]
    assert [row.split()[0] for row in rows] == [outside, shell, bystander, linked, between]
    assert rows[1].split()[-5:] == ["main", "1", "file", "+1", "-0"]

    daemon.hook(linked, "UserPromptSubmit", cwd=str(side))
    daemon.call("diff.get", tab_id=linked, turn=1)
    for count in (1, 2):
        (side / "made").write_text("x\n" * count)
        daemon.hook(linked, "PostToolUse", cwd=str(side), tool_name="Bash")
        wait_size(daemon, linked, ("side", 1, count, 0))
    repo.git("-C", side, "add", "made")
    repo.git("-C", side, "commit", "-qm", "made")
    daemon.type(shell, "git merge -q side\r")
    wait_size(daemon, linked, ("side", 0, 0, 0))
    daemon.type(shell, "cd\r")
    wait_size(daemon, shell, None)


@pytest.mark.slow
def test_a_turn_outlasts_its_worktree(daemon):
    repo = Repository(daemon, {"a": "1\n"})
    repo.git("config", "core.splitIndex", "true")
    repo.git("worktree", "add", "-q", side := daemon.home / "side")
    tab = scripted.install(daemon).open("agent", cwd=str(side))
    daemon.wait_text(tab, " ready")
    work(daemon, tab, "echo 2 >>a")
    assert changes(daemon, tab, turn=1) == {"a": ("modified", 1, 0)}
    daemon.call("tab.close", tab_id=tab)
    repo.git("worktree", "remove", "--force", side)
    assert "+2\n" in daemon.run("roost", "diff", "@1", "--turn", 1).stdout
    assert "side is gone" in daemon.run("roost", "diff", "@1", check=False).stderr


def test_a_merge_by_the_daemon_refreshes_the_size(daemon):
    repo = Repository(daemon, {"a": "1\n"})
    repo.git("worktree", "add", "-q", side := daemon.home / "side")
    (side / "a").write_text("2\n")
    repo.git("-C", side, "commit", "-qam", "side")
    wait_size(daemon, tab := daemon.open("cat", cwd=str(side)), ("side", 1, 1, 1))
    daemon.call("worktree.merge", branch="side", cwd=str(repo.root))
    wait_size(daemon, tab, ("side", 0, 0, 0))


@pytest.mark.slow
def test_a_row_in_tmux(daemon):
    repo, tmux, tab = Repository(daemon, {"a": "1\n"}), Tmux(daemon), daemon.shell()
    tmux.run_in(tab, "new", "-s", "work", "-c", str(repo.root), "agent")
    ref = wait_agent(daemon, pane="%0", tab=tab)["ref"]
    tmux.prompt("%0", run_prompt("echo 2 >>a"))
    wait_for(lambda: "1 file +1 -0" in daemon.run("roost", "ls").stdout)
    assert changes(daemon, ref, turn=1) == changes(daemon, tab) == {"a": ("modified", 1, 0)}


def test_the_oldest_turns_go_when_the_store_is_full(machine, monkeypatch):
    monkeypatch.setattr(os, "environ", machine.env | {"ROOST_STATE_DIR": str(machine.bin)})
    monkeypatch.setattr(keeping, "MAX_SNAPSHOT_STORE_BYTES", limit := 250_000)
    monkeypatch.setattr(snapshots, "IN_USE_SECONDS", 0)
    repo = Repository(machine, {"a": "1\n"})
    reactor = SimpleNamespace(
        table=lambda kind, _: Table(Changes(), kind, {}),
        workspace=SimpleNamespace(turns=SimpleNamespace(find=lambda *_: True)),
        apply=lambda **_: nullcontext(),
        listen=lambda *_: None,
        loop=None,
    )
    context = SimpleNamespace(reactor=reactor, on_started=lambda _: None)
    keeper = keeping.Keeper(context, SimpleNamespace(drop_forgotten=lambda: None))

    async def fill():
        place = await place_of(str(repo.root))
        for number in range(1, 6):
            repo.write({"a": os.urandom(100_000)})
            tree, common = (
                (await snapshots.snapshot(place.root)).tree,
                os.fsencode(place.common_dir),
            )
            keeper.add(keeping.TurnDiff("1", number, "@1", b"", common, tree, tree))
        await keeper.tidy()

    trio.run(fill)
    assert list(keeper.records) == ["1.4", "1.5"]
    assert 200_000 < objects.size_of(objects.stores()) <= limit
