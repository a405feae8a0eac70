"""Snapshots and bases, in this process, on real repositories."""

import time

import pytest
import trio

from roost_protocol import RoostError
from roostd.git import objects, snapshots
from roostd.git.bases import bases_of
from roostd.git.repository import config_of, place_of
from roostd.git.snapshots import snapshot
from tests.features.test_diffs import Repository


@pytest.fixture
def repo(machine, monkeypatch):
    monkeypatch.setenv("HOME", str(machine.home))
    monkeypatch.setenv("GIT_TRACE", str(machine.write("trace", "")))
    monkeypatch.setattr(objects, "stores", lambda: machine.home / "snapshots")
    return Repository(machine, {"a": "1\n"})


def runs_of(repo, command):
    return (repo.machine.home / "trace").read_text().count(f"built-in: git {command} ")


def take(repo, **when):
    return trio.run(lambda: snapshot(str(repo.root), **when))


def test_looking_back_ignores_a_snapshot_that_overtook_it(repo, monkeypatch):
    monkeypatch.setattr(snapshots, "FILE_CLOCK_LAG_SECONDS", 3600)
    repo.write({"a": "the user's"})
    before, began = take(repo), time.time()
    repo.write({"a": "the agent's"})
    assert take(repo).tree != before.tree
    assert take(repo, as_of=began).tree == before.tree


def test_those_who_ask_together_share_a_snapshot_and_a_later_one_is_fresh(repo):
    repo.write({"a": "2\n"})
    asked_at = time.monotonic()

    async def crowd():
        async with trio.open_nursery() as nursery:
            for _ in range(5):
                nursery.start_soon(snapshot, str(repo.root), asked_at)

    trio.run(crowd)
    repo.write({"a": "three\n"})
    shared = take(repo, since=asked_at)
    assert (runs_of(repo, "status"), runs_of(repo, "hash-object")) == (1, 1)
    assert take(repo).tree != shared.tree


def test_a_failure_is_shared_but_not_kept(repo):
    (repo.root / ".git/index").write_text("broken")
    asked_at = time.monotonic()
    for _ in range(2):
        with pytest.raises(RoostError, match="index"):
            take(repo, since=asked_at)
    assert runs_of(repo, "status") == 1
    (repo.root / ".git/index").unlink()
    assert take(repo).survey.branch == "main"


def test_a_folder_that_joins_another_repository_is_asked_about_again(repo):
    side, other = repo.machine.home / "side", Repository(repo.machine, {"b": "1\n"}, "other")
    for owner in (repo, other):
        owner.git("worktree", "add", "-q", side)
        assert trio.run(place_of, str(side)).common_dir == f"{owner.root}/.git"
        owner.git("worktree", "remove", side)
    assert trio.run(place_of, str(side)) is None


def test_the_base_of_each_kind_of_branch(repo):
    repo.git("branch", "-m", "develop")
    first = repo.git("rev-parse", "HEAD").decode().strip()
    repo.git("clone", "-q", ".", clone := repo.machine.home / "clone")
    repo.write({"a": "2\n"})
    repo.commit()
    repo.root = clone
    repo.git("remote", "add", "-f", "up/stream", "../repo")
    repo.git("branch", "-qu", "up/stream/develop")
    repo.git("tag", "-am", "one", "v1")
    repo.git("branch", "-q", "plain", "up/stream/develop")
    head = repo.git("rev-parse", "plain").decode().strip()
    recorded = {"tag": "refs/tags/v1", "commit": first, "short": "plain", "gone": "refs/heads/x"}
    for branch, base in recorded.items():
        repo.git("config", f"branch.{branch}.roostBase", base)

    async def parting(branch):
        bases = await bases_of(str(clone), await config_of(str(clone)), [branch])
        return await bases.parting(branch, head)

    assert {it: trio.run(parting, it) for it in (*recorded, "plain", "develop", "")} == {
        "tag": ("v1", first),
        "commit": (first[:12], first),
        "short": ("plain", head),
        # The local trunk lags behind its upstream.
        **dict.fromkeys(("gone", "plain", ""), ("develop", head)),
        "develop": ("up/stream/develop", head),
    }
