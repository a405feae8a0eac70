"""How long ago things happened, told coarsely so that an idle UI can sleep. Pure."""

from collections.abc import Iterable

from roost_protocol.times import ago

MINUTE, HOUR, DAY = 60, 3600, 86400


def label(since: float, now: float) -> str:
    return "<1m" if now - since < MINUTE else ago(now - since)


def next_tick(times: Iterable[float], now: float) -> float | None:
    """When to redraw their labels. It is on a whole minute, so that many share one wake-up."""
    first = min((_next_change(since, now) for since in times), default=None)
    return None if first is None else whole_minute_after(first)


def whole_minute_after(moment: float) -> float:
    return (moment // MINUTE + 1) * MINUTE


def _next_change(since: float, now: float) -> float:
    age = max(now - since, 0)
    unit = DAY if age >= DAY else HOUR if age >= HOUR else MINUTE
    return since + (age // unit + 1) * unit
