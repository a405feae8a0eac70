"""A rate limit that lets a burst through."""

from time import monotonic


class Allowance:
    def __init__(self, burst: int, seconds_each: float) -> None:
        self._slack, self._seconds_each = (burst - 1) * seconds_each, seconds_each
        self._paid_until = 0.0

    def take(self) -> float:
        """Use one and return 0, or return the seconds until there is one to use."""
        now = monotonic()
        if (wait := self._paid_until - self._slack - now) > 0:
            return wait
        self._paid_until = max(self._paid_until, now) + self._seconds_each
        return 0
