"""A dialog that a hook told of, and that closed before the screen was looked at."""

import pytest

from roostd.brands import BRANDS
from roostd.core.agent import Sighting
from roostd.core.signals.screen import take_screen
from tests.core.bench import Bench


@pytest.mark.parametrize(
    ("shown", "lifecycle", "outcome"),
    [("interrupted", "finished", "interrupted"), ("ready", "waiting", None)],
)
def test_only_an_ending_on_the_screen_closes_it(shown, lifecycle, outcome):
    bench = Bench()
    for event in ("SessionStart", "UserPromptSubmit", "PermissionRequest"):
        bench.hook("qwen", {"session_id": "s", "hook_event_name": event})
    for _ in range(2):
        take_screen(bench.status, "qwen", Sighting(shown, shown), None, BRANDS["qwen"].moments)
        bench.now += 5
    assert (bench.wire.agent_lifecycle, bench.outcomes()) == (lifecycle, [outcome])
