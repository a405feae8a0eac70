import time

import trio

from roostd.git import objects
from roostd.git.repository import place_of
from roostd.git.run import git
from roostd.git.snapshots import snapshot


def test_looking_back_ignores_a_snapshot_that_overtook_it(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr(objects, "stores", lambda: tmp_path / "snapshots")
    file = tmp_path / "r/a"

    async def check():
        await git(str(tmp_path), "init", "-q", "r")
        place = await place_of(str(file.parent))
        file.write_text("the user's")
        before, began = await snapshot(place), time.time()
        file.write_text("the agent's")
        assert (await snapshot(place)).tree != before.tree
        assert (await snapshot(place, began)).tree == before.tree

    trio.run(check)
