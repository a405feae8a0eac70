"""The one place that weighs a signal against what the others have said, and moves the agent."""

from roostd.core.reconcile.endings import settle_failure
from roostd.core.reconcile.hooks import (
    hooked,
    session_changed,
    session_named,
    silently_failed,
    silently_interrupted,
)
from roostd.core.reconcile.jobs import bring_back, shell_is_back
from roostd.core.reconcile.reports import claimed, reported
from roostd.core.reconcile.screen import screen_showed
from roostd.core.reconcile.terminal import make_up_for_working, terminal_said, wake

__all__ = [
    "bring_back",
    "claimed",
    "hooked",
    "make_up_for_working",
    "reported",
    "screen_showed",
    "session_changed",
    "session_named",
    "settle_failure",
    "shell_is_back",
    "silently_failed",
    "silently_interrupted",
    "terminal_said",
    "wake",
]
