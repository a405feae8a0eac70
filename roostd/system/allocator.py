"""Have the C library give large blocks back to the system."""

import ctypes
from contextlib import suppress

from roostd.system.limits import MIB

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3
LARGE_BLOCK_BYTES = 2 * MIB


def return_large_blocks() -> None:
    """Left alone, glibc raises both thresholds to fit the largest block that it has freed. One
    large request would then leave tens of megabytes in the heap for good."""
    with suppress(AttributeError, OSError):  # Other C libraries have no such call.
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_MMAP_THRESHOLD, LARGE_BLOCK_BYTES)
        mallopt(M_TRIM_THRESHOLD, 2 * LARGE_BLOCK_BYTES)
