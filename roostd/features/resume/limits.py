"""What a shell hands down besides its variables: its umask, resource limits and priority."""

import os
import re
from contextlib import suppress
from pathlib import Path

import psutil

UMASK, NICE = "the umask", "the nice value"
# The system works these out from its memory at each boot.
_SIZED_AT_BOOT = ("processes", "pending signals", "locked memory")
_NAME_COLUMNS = 26


def read(pid: int) -> dict[str, str]:
    """By the names that an offer uses. Only Linux shows more than the priority."""
    found = {}
    with suppress(psutil.Error):
        found[NICE] = str(psutil.Process(pid).nice())
    with suppress(OSError):
        status = Path(f"/proc/{pid}/status").read_text(errors="replace")
        rows = Path(f"/proc/{pid}/limits").read_text().splitlines()[1:]
        if umask := re.search(r"^Umask:\s*(\d+)", status, re.MULTILINE):
            found[UMASK] = umask[1]
        for row in rows:
            name = row[:_NAME_COLUMNS].strip().removeprefix("Max ")
            found[f"the limit on {name}"] = " ".join(row[_NAME_COLUMNS:].split()[:2])
    return found


def to_keep(pid: int) -> dict[str, str]:
    """Those that a new shell must have too."""
    own = read(os.getpid())
    return {
        name: value
        for name, value in read(pid).items()
        if not (name.endswith(_SIZED_AT_BOOT) and value == own.get(name))
    }
