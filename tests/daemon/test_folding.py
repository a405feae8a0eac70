"""Saving goes on after a full log, however short of threads the daemon is."""

import pytest
import trio

from roostd.daemon.store import folding
from roostd.daemon.store.database import Store
from roostd.system.loop import Loop
from tests.harness.machine import PATIENCE_SECONDS


@pytest.mark.parametrize("shortage", ["the shared threads hang", "the system refuses one"])
def test_a_hold_ends(tmp_path, monkeypatch, shortage):
    monkeypatch.setattr(folding, "FULL_LOG_BYTES", 1)
    store = Store(tmp_path / "state.db")
    assert store.write({("note", "1"): "text"}) is None
    run_sync = trio.to_thread.run_sync

    async def refuse_once(*arguments, **options):
        monkeypatch.setattr(trio.to_thread, "run_sync", run_sync)
        raise RuntimeError("can't start new thread")

    async def scene():
        if shortage == "the system refuses one":
            monkeypatch.setattr(trio.to_thread, "run_sync", refuse_once)
        else:
            shared = trio.to_thread.current_default_thread_limiter()
            for _ in range(shared.total_tokens):
                shared.acquire_on_behalf_of_nowait(object())
        with trio.fail_after(PATIENCE_SECONDS):
            async with trio.open_nursery() as nursery:
                saved = trio.Event()
                folder = folding.Folding(Loop(nursery), store, saved.set)
                folder.note_save()
                assert folder.holds_saves
                await saved.wait()
                assert not folder.holds_saves and store.log_bytes() == 0
                nursery.cancel_scope.cancel()

    trio.run(scene)
    store.close()
