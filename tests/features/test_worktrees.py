import os
import sys

import pytest

from tests.harness import scripted
from tests.harness.machine import wait_for
from tests.harness.menus import dialog_in
from tests.hosts.conftest import fleet  # noqa: F401

pytestmark = pytest.mark.slow

IDENTITY = "[user]\nname = a\nemail = a@example.test\n"
CONFIG = "[init]\ndefaultBranch = main\n[user]\nuseConfigOnly = true\n"
ODD = ":(odd) é\n*.txt"


def sh(machine, script, folder="r"):
    return machine.run("sh", "-ec", f"cd {folder}; {script}", ODD=ODD).stdout.strip()


def make_repository(machine):
    machine.write(".gitconfig", CONFIG + IDENTITY)
    machine.write("r/.gitignore", "*.env\nnode_modules\n")
    machine.write("r/src/a", "one\n")
    files = r"""printf 'x\r\ny\r\n' >crlf; printf '\0\1' >binary; echo 1 >"$ODD" """
    sh(machine, f"git init -q; {files}; git add -A; git commit -qm first")
    return machine


@pytest.fixture
def repo(daemon):
    return make_repository(daemon)


def spawn(machine, branch, *options, cwd="r", command="cat"):
    return machine.json(
        "roost", "spawn", "--cwd", cwd, "--worktree", branch, *options, "--", command
    )["tab"]


def branch_with(machine, branch, script):
    sh(machine, f"git worktree add -q -b {branch} ../{branch}")
    sh(machine, f"{script}; git add -A; git commit -qm 'On {branch}'", branch)


def worktree(machine, *argv):
    done = machine.run("roost", "worktree", *argv, "--cwd", "r", check=False)
    return done.returncode, done.stdout + done.stderr


def state(machine):
    files = "find . -name .git -prune -o -type f -exec cksum {} + | sort"
    return sh(
        machine, f"git for-each-ref; git status -sb; git worktree list; ls .git/*MSG*; {files}"
    )


def refused(machine, *argv):
    before = state(machine)
    status, said = worktree(machine, *argv)
    assert (status, state(machine)) == (1, before), said
    return said


def test_a_new_worktree_is_whole(repo):
    sh(repo, "git init -q lib; cd lib; echo l >l; git add l; git commit -qm l", ".")
    sh(repo, "git -c protocol.file.allow=always submodule -q add ../lib; git commit -qm lib")
    sh(repo, "git branch old; git commit -q --allow-empty -m later")
    repo.write("r/.worktreeinclude", "*.env\r\nnotes\r\n")
    for name in ("r/src/.env", f"r/{ODD}.env", "r/notes", "outside"):
        repo.write(name, "secret", 0o640)
    os.symlink("../outside", repo.home / "r/link.env")
    tree = repo.home / "r.worktrees/fix"
    assert spawn(repo, "fix", "--base", "old", cwd="r/src")["cwd"] == str(tree / "src")
    assert (tree / "src/.env").stat().st_mode & 0o777 == 0o640
    assert (tree / f"{ODD}.env").exists() and not (tree / "notes").exists()
    assert os.readlink(tree / "link.env") == str(repo.home / "outside")
    assert sh(repo, "cat l; git remote get-url origin", tree / "lib") == f"l\n{repo.home}/lib"
    assert sh(repo, "git rev-parse fix") == sh(repo, "git rev-parse old")
    assert repo.call("worktree.list", cwd="~/r")["worktrees"][1]["base"] == "old"

    inner = spawn(repo, "inner", cwd="r/lib")
    assert inner["cwd"] == f"{repo.home}/r.lib.worktrees/inner"
    assert spawn(repo, "next", cwd=inner["cwd"])["cwd"] == f"{repo.home}/r.lib.worktrees/next"

    repo.call("tab.close", tab_id="2")
    sh(
        repo,
        "git checkout -qb side; git commit -q --allow-empty -m x; git checkout -q -",
        tree / "lib",
    )
    assert "commits of the submodule lib" in refused(repo, "rm", "fix")
    sh(repo, "git branch -D side", tree / "lib")
    assert worktree(repo, "rm", "fix") == (0, f"Removed {tree}\n")


def test_remotes_bare_repositories_and_a_separate_git_directory(repo):
    sh(repo, "git branch one; git branch two")
    sh(repo, "git clone -q --bare r b.git; git clone -q --separate-git-dir store r c", ".")
    sh(repo, "git remote add -f fork ../r", "c")
    first = spawn(repo, "one", cwd="c")["cwd"]
    sh(repo, "git config checkout.defaultRemote fork", "c")
    assert spawn(repo, "two", cwd=first)["cwd"] == f"{repo.home}/c.worktrees/two"
    assert sh(repo, "git rev-parse --abbrev-ref one@{u} two@{u}", "c") == "origin/one\nfork/two"
    assert spawn(repo, "new", cwd="b.git")["cwd"] == f"{repo.home}/b.git.worktrees/new"
    assert [it["base"] for it in repo.call("worktree.list", cwd="~/b.git")["worktrees"]] == ["main"]


def dialog_of(machine, tab):
    def find():
        items = machine.json("roost", "inbox")["items"]
        return next((it for it in items if it["kind"] == "dialog" and it["ref"] == tab), None)

    return wait_for(find, lambda: machine.screen(tab))["text"]


def test_a_set_up_script_needs_consent_to_its_bytes(repo):
    scripted.install(repo)
    script = repo.write("r/.roost/setup", "echo agreed >ran # \x1b[2K\n")
    argv = ("spawn", "--cwd", "r", "--worktree", "a", "--prompt", "yes", "--", "agent")
    spawning = repo.popen("roost", *argv)
    tab = spawning.stdout.readline().strip()
    assert "Run the set-up script of r" in dialog_of(repo, tab)
    assert r"echo agreed >ran # \x1b[2K" in repo.screen(tab)
    assert "1. Yes" in repo.run("roost", "answer", tab).stdout
    agreed = script.read_text()
    script.write_text("echo swapped >ran; exit 3\n")
    repo.run("roost", "answer", tab, "yes")
    assert spawning.wait() == 0
    assert repo.run("roost", "wait-done", tab).stdout == f"{tab} turn 1 done\n"
    assert sh(repo, "cat ran", "r.worktrees/a") == "agreed"
    plain = repo.json("roost", "spawn", "--prompt", "hi", "--", "agent")["ref"]
    ours, usual = (repo.call("agent.get", tab_id=it)["agent"] for it in (tab, plain))
    assert ours["launch"] | {"cwd": ""} == usual["launch"] | {"cwd": ""}

    changed = spawn(repo, "b")["id"]
    assert "Run the set-up" in dialog_of(repo, changed)
    repo.type(changed, "yes\r")
    wait_for(lambda: "failed with exit status 3" in dialog_of(repo, changed))
    repo.run("roost", "answer", changed, "yes")
    wait_for(lambda: repo.call("agent.get", tab_id=changed)["agent"]["source"] == "cat")

    script.write_text(agreed)
    shell = spawn(repo, "c", command="bash")["id"]
    repo.wait_tab(shell, shell_state="at_prompt")
    assert sh(repo, "cat ran", "r.worktrees/c") == "agreed"


def test_the_question_carries_the_whole_script_as_it_was_read(repo):
    lines = [f"echo {number}" for number in range(200)]
    script = repo.write("r/.roost/setup", "\n".join([*lines, "exit 3 # \x1b[2K\n"]))
    shown, tab = "\n".join([*lines, r"exit 3 # \x1b[2K"]), spawn(repo, "a")["id"]
    first = dialog_in(repo, tab)
    assert first["command"] == shown and "$ echo 0" in repo.run("roost", "inbox").stdout
    script.write_text("echo swapped\n")
    repo.type(tab, "maybe\r")
    wait_for(lambda: dialog_in(repo, tab)["id"] != first["id"])
    assert dialog_in(repo, tab)["command"] == shown
    repo.run("roost", "answer", tab, "yes")
    wait_for(lambda: "exit status 3" in dialog_of(repo, tab))
    assert "command" not in dialog_in(repo, tab)


def test_a_resumed_agent_keeps_its_name(repo):
    tab = spawn(scripted.install(repo, "claude"), "feat", "--prompt", "hi", command="claude")["id"]
    repo.wait_tab(tab, agent_lifecycle="finished", title="feat")
    repo.stop()
    repo.start().wait_text(tab, " ready --resume")
    assert repo.tab(tab)["title"] == "feat"
    agent = repo.call("agent.get", tab_id=tab)["agent"]["ref"]
    repo.call("tab.close", tab_id=tab)
    tab = repo.call("agent.resume", tab_id=agent)["tab_id"]
    repo.wait_text(tab, " ready --resume")
    assert repo.tab(tab)["title"] == "feat"


def test_conflicts_are_forecast_from_unsaved_work(repo):
    tabs = {name: spawn(repo, name)["id"] for name in "abc"}
    objects = sh(repo, "find .git/objects -type f | sort")
    sh(
        repo,
        r"""printf '\0a' >a/binary; printf '\0b' >b/binary; echo c >"c/$ODD" """,
        "r.worktrees",
    )
    repo.report(tabs["a"], "claim", lifecycle="working")
    repo.report(tabs["a"], lifecycle="finished")
    repo.wait_tab(tabs["b"], conflicts=["a"])
    assert "conflicts: a" in repo.run("roost", "ls").stdout
    assert sh(repo, "find .git/objects -type f | sort") == objects
    sh(repo, 'echo main >"$ODD"; git commit -qam moved')
    rows = repo.json("roost", "worktree", "ls")["worktrees"]
    assert [(it["conflicts"], it["behind"], it["unsaved"]) for it in rows[1:]] == [
        (["b"], 1, 1),
        (["a"], 1, 1),
        (["main"], 1, 1),
    ]
    repo.call("tab.close", tab_id=tabs["a"])
    assert "Dropped uncommitted changes: binary" in worktree(repo, "rm", "a", "--force")[1]
    repo.wait_tab(tabs["b"], conflicts=None)


def test_a_file_added_to_a_folder_that_another_renames_is_forecast(repo):
    branch_with(repo, "moves", "git mv src lib")
    branch_with(repo, "adds", "echo n >src/new")
    branch_with(repo, "apart", "echo n >new")
    rows = repo.call("worktree.list", cwd="~/r")["worktrees"]
    found = {it["branch"]: it["conflicts"] for it in rows}
    assert found == {"main": [], "moves": ["adds"], "adds": ["moves"], "apart": []}


def test_a_turn_is_forecast_though_its_tab_closes_at_once(repo):
    ours, theirs = (spawn(repo, name)["id"] for name in "ab")
    sh(repo, "echo a >a/src/a", "r.worktrees")
    repo.report(theirs, "claim", lifecycle="working")
    repo.call("worktree.list", cwd="~/r")
    sh(repo, "echo b >b/src/a", "r.worktrees")
    repo.report(theirs, lifecycle="finished")
    repo.call("tab.close", tab_id=theirs)
    repo.wait_tab(ours, conflicts=["b"])


def test_an_agent_in_a_nested_repository_is_still_in_its_worktree(repo):
    branch_with(repo, "w", "echo w >src/a")
    sh(repo, "git init -q node_modules; git -C node_modules commit -q --allow-empty -m 1", "w")
    sh(repo, "echo main >src/a; git commit -qam main")
    tree = str(repo.home / "w")
    tab, inner = repo.open("cat", cwd=tree), f"{tree}/node_modules"
    repo.hook(tab, "UserPromptSubmit", cwd=tree)
    repo.wait_tab(tab, conflicts=["main"])
    repo.hook(tab, "PostToolUse", cwd=inner, tool_name="Bash")
    wait_for(lambda: repo.tab(tab)["checkout"]["root"] == inner)
    rows = repo.call("worktree.list", tab_id=tab)["worktrees"]
    assert [it["branch"] for it in rows] == ["main", "w"]
    assert repo.tab(tab)["conflicts"] == ["main"]
    sh(repo, "echo main >src/a", "w")
    repo.hook(tab, "Stop", cwd=inner)
    repo.wait_tab(tab, conflicts=None)


def test_an_agent_that_has_moved_into_a_worktree_is_known_to_be_there(repo):
    branch_with(repo, "w", "echo w >src/a")
    sh(repo, "echo main >src/a; git commit -qam main")
    tab, tree = repo.open("cat", cwd=str(repo.home / "r")), str(repo.home / "w")
    repo.hook(tab, "UserPromptSubmit", cwd=str(repo.home / "r"))
    repo.hook(tab, "PostToolUse", cwd=tree, tool_name="Bash")
    repo.wait_tab(tab, conflicts=["main"])
    assert "still at work" in refused(repo, "merge", "w")
    assert f"close tab {tab}" in refused(repo, "rm", "w", "--force")


@pytest.mark.parametrize("how", [(), ("--squash",)])
@pytest.mark.parametrize("checked_out", [True, False])
def test_a_merge_is_whole_or_changes_nothing(repo, how, checked_out):
    branch_with(repo, "w", r"""printf 'x\r\nz\r\n' >crlf; echo 2 >"$ODD"; git mv binary new""")
    sh(repo, "echo m >m; git add m; git commit -qm moved; echo dirty >>src/a")
    if not checked_out:
        sh(repo, "git checkout -qb elsewhere")
    edits = "#!/bin/sh\necho edit >>crlf; echo vetoed >&2; exit 1"
    hook = repo.write("r/.git/hooks/commit-msg", edits, 0o755)
    assert "vetoed" in refused(repo, "merge", "w", *how)
    hook.unlink()
    repo.write(".gitconfig", CONFIG)
    assert "user.email" in refused(repo, "merge", "w", *how)
    repo.write(".gitconfig", CONFIG + IDENTITY)
    assert "1 unmerged commit" in refused(repo, "rm", "w")
    assert worktree(repo, "merge", "w", *how)[0] == 0
    assert sh(repo, "git diff --name-only w main; git status -s") == "m\n M src/a"
    assert len(sh(repo, "git log -1 --format=%p main").split()) == (1 if how else 2)
    assert worktree(repo, "rm", "w")[0] == 0
    assert not sh(repo, "git branch --list w") and not (repo.home / "w").exists()


def test_what_stands_in_the_way_of_a_merge(repo):
    branch_with(repo, "w", "echo w >src/a; echo w >w.env; git add -f w.env")
    tab = repo.open("cat", cwd=str(repo.home / "w"))
    repo.report(tab, "claim", lifecycle="working")
    assert "still at work" in refused(repo, "merge", "w")
    repo.report(tab, lifecycle="finished")
    stray = repo.write(f"w/{ODD}2", "")
    assert r"é\n*.txt2" in refused(repo, "merge", "w")
    stray.unlink()
    sh(repo, "echo mine >w.env; echo mine >src/a")
    assert "in the way: src/a, w.env" in refused(repo, "merge", "w")
    sh(repo, "rm w.env; git checkout -q .; echo n >marked; git add -N marked")
    assert "in the way: marked" in refused(repo, "merge", "w")
    sh(repo, "git rm -qf marked; git checkout -qb elsewhere")
    assert worktree(repo, "merge", "w")[0] == 0
    assert sh(repo, "git rev-parse w") == sh(repo, "git rev-parse main")
    assert "already has all" in worktree(repo, "merge", "w")[1]
    assert f"close tab {tab}" in refused(repo, "rm", "w", "--force")


def test_what_a_removal_would_lose(repo):
    branch_with(repo, "w", "echo w >src/a")
    sh(repo, "git merge -q --squash w; git commit -qm squashed; echo on >src/a; git commit -qam on")
    sh(repo, "echo s >crlf; git stash -q; mkdir node_modules; touch node_modules/x", "w")
    sh(repo, "echo 1 | tee r/same.env w/same.env r/own.env; echo 2 | tee w/own.env w/new", ".")
    if sys.platform == "linux":
        sh(repo, r"touch $(printf 'bad\377')", "w")
    sh(repo, "git update-index --skip-worktree crlf; echo hidden >crlf", "w")
    said = refused(repo, "rm", "w")
    assert "not to watch: crlf" in said
    sh(repo, "git update-index --no-skip-worktree crlf; git checkout crlf", "w")
    assert "untracked files: " in said and "otherwise: own.env." in said and "unmerged" not in said
    sh(repo, "git clean -qf; rm own.env; git worktree lock --reason usb .", "w")
    assert "locked (usb)" in refused(repo, "rm", "w", "--force")
    assert "main checkout" in refused(repo, "rm", "main")
    sh(repo, "git worktree unlock ../w")
    assert worktree(repo, "rm", "w")[0] == 0
    assert sh(repo, "git stash list")


def test_a_conflict_on_a_host_is_handed_to_its_agent(fleet):  # noqa: F811
    client, host = fleet.client, scripted.install(make_repository(fleet.host))
    on_box = ("--host", "box")
    where = ("--cwd", "r", "--worktree", "w", "--base", "main", "--prompt", "hi")
    ref = client.json("roost", "spawn", *on_box, *where, "--", host.bin / "agent")["ref"]
    client.run("roost", "wait-done", ref)
    for folder in ("r", "r.worktrees/w"):
        sh(host, "pwd >src/a; git commit -qam edit", folder)
    row = client.run("roost", "worktree", "ls", *on_box).stdout.splitlines()[2].split()
    assert row[:8] == ["w", "main", "1", "1", "0", "claude", ref, "main"]
    assert client.call("worktree.list", tab_id=ref)["worktrees"][1]["conflicts"] == ["main"]
    in_use = client.run("roost", "worktree", "rm", "w", *on_box, check=False)
    assert f"first close tab {ref}" in in_use.stderr
    before = state(host)
    said = client.run("roost", "worktree", "merge", "w", *on_box, "--hand-over", check=False)
    assert (said.returncode, state(host)) == (1, before) and "as turn 2" in said.stderr
    client.run("roost", "wait-done", ref)
    assert "conflicts with main in these files: src/a" in client.run("roost", "read", ref).stdout


def test_a_terminal_is_asked_before_a_hand_over(repo):
    scripted.install(repo)
    agent = spawn(repo, "w", "--prompt", "hi", command="agent")["id"]
    repo.run("roost", "wait-done", agent)
    for folder in ("r", "r.worktrees/w"):
        sh(repo, "pwd >src/a; git commit -qam edit", folder)
    assert "--hand-over asks" in refused(repo, "merge", "w")
    shell = repo.open("sh", "-c", "roost worktree merge w; cat", cwd=str(repo.home / "r"))
    repo.wait_text(shell, "settle it? [y/N]")
    repo.type(shell, "y\r")
    wait_for(lambda: len(repo.call("tab.turns", tab_id=agent)["turns"]) == 2)


def test_a_removal_names_work_inside_any_nested_repository(repo):
    nest = "git init -q {0}; git -C {0} commit -q --allow-empty -m only"
    branch_with(repo, "fix", f"{nest.format('kept')}; {nest.format('bare')}")
    sh(repo, "rm -rf bare/.git; echo mine >bare/notes", "fix")
    sh(repo, "git merge -q fix")
    said = refused(repo, "rm", "fix")
    assert "commits of the submodule kept" in said and "watch: bare" in said


def test_only_a_merge_runs_a_merge_driver(repo):
    sh(repo, "echo 'a merge=mine' >.gitattributes; git add -A; git commit -qm driver")
    sh(repo, "git config merge.mine.driver 'touch ~/driven'")
    branch_with(repo, "fix", "echo theirs >src/a")
    sh(repo, "echo ours >src/a; git commit -qam ours")
    assert repo.call("worktree.list", cwd="~/r")["worktrees"][1]["conflicts"] == ["main"]
    assert "1 unmerged commit" in refused(repo, "rm", "fix")
    assert not (repo.home / "driven").exists()
    assert worktree(repo, "merge", "fix")[0] == 0
    assert (repo.home / "driven").exists()


def test_rm_finishes_a_removal_that_left_only_a_merged_branch_of_ours(repo):
    for name in ("merged", "unmerged", "theirs"):
        branch_with(repo, name, f"echo x >{name}")
        sh(repo, f"git worktree remove ../{name}")
    sh(repo, "git merge -q merged; git merge -q --no-edit theirs")
    sh(repo, "for b in merged unmerged; do git config branch.$b.roostBase refs/heads/main; done")
    for name in ("unmerged", "theirs"):
        assert "has no worktree" in refused(repo, "rm", name)
    assert worktree(repo, "rm", "merged") == (0, "Removed the branch, whose worktree had gone\n")
    assert sh(repo, "git branch --list merged") == ""
