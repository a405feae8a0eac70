"""What each OS's module must tell about a process, where psutil alone would mislead."""

from typing import Protocol

import psutil


class Facts(Protocol):
    """Each may raise `psutil.Error` or `OSError`, as for a process that has gone."""

    def started(self, process: psutil.Process) -> float:
        """When it began, by a measure that setting the clock does not move."""

    def has_terminal(self, process: psutil.Process) -> bool:
        """Whether it has a controlling terminal, however new."""

    def is_asleep(self, process: psutil.Process) -> bool:
        """Whether it waits for something, and so has dealt with its input so far."""

    def exit_descriptor(self, pid: int) -> int:
        """A descriptor that becomes readable at its exit. `OSError` means that we must poll."""
