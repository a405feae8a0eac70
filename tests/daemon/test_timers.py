"""The loop's timers, on a mock clock."""

import trio
import trio.testing

from roostd.system.timers import Timers


def test_timers_fire_in_order_whatever_their_neighbours_do():
    fired = []

    async def scene():
        timers = Timers()

        def note(name):
            return lambda: fired.append((name, trio.current_time()))

        async with trio.open_nursery() as nursery:
            nursery.start_soon(timers.run)
            timers.add(9, note("last"))
            await trio.sleep(1)
            timers.cancel(timers.add(1, note("cancelled")))
            timers.add(2, lambda: 1 / 0)
            timers.add(2, lambda: timers.cancel(overtaken))
            overtaken = timers.add(2, note("cancelled when due"))
            timers.add(2, lambda: timers.add(0, note("added by another")))
            timers.add(2, note("first"))
            await trio.sleep(20)
            nursery.cancel_scope.cancel()

    trio.run(scene, clock=trio.testing.MockClock(autojump_threshold=0))
    assert fired == [("first", 3), ("added by another", 3), ("last", 9)]
