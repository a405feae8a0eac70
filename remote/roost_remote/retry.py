"""When to try a host again. Pure."""

from roost_remote.failures import Cause

# The first wait, and the longest.
USUAL_SECONDS, SLOW_SECONDS = (1.0, 30.0), (60.0, 600.0)
# These rarely mend themselves, and a run of failed logins can get an address banned.
SLOW_CAUSES = (
    Cause.AUTH,
    Cause.UNKNOWN_HOST_KEY,
    Cause.CONFIG,
    Cause.PROTOCOL,
    Cause.NOT_INSTALLED,
)


def delay(cause: Cause, attempt: int, chance: float) -> float | None:
    """Seconds before try number `attempt`, from 1, or None for never. `chance` is in [0, 1)."""
    if cause is Cause.CHANGED_HOST_KEY:
        return None
    first, longest = SLOW_SECONDS if cause in SLOW_CAUSES else USUAL_SECONDS
    return min(first * float(2 ** min(attempt - 1, 10)), longest) * (0.5 + chance / 2)
