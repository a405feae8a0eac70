"""When to try a host again. Pure."""

from roost_remote.failures import Cause

FIRST_SECONDS = 1.0
MAX_SECONDS = 30.0
# These rarely mend themselves, and a run of failed logins can get an address banned.
SLOW_CAUSES = (
    Cause.AUTH,
    Cause.UNKNOWN_HOST_KEY,
    Cause.CONFIG,
    Cause.PROTOCOL,
    Cause.NOT_INSTALLED,
)
SLOW_FIRST_SECONDS = 60.0
SLOW_MAX_SECONDS = 600.0


def delay(cause: Cause, attempt: int, chance: float) -> float | None:
    """Seconds before try number `attempt`, from 1, or None for never. `chance` is in [0, 1)."""
    if cause is Cause.CHANGED_HOST_KEY:
        return None
    slow = cause in SLOW_CAUSES
    first, longest = (
        (SLOW_FIRST_SECONDS, SLOW_MAX_SECONDS) if slow else (FIRST_SECONDS, MAX_SECONDS)
    )
    return min(first * float(2 ** min(attempt - 1, 10)), longest) * (0.5 + chance / 2)
