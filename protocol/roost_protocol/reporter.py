"""Report a program's own status to the tab that it runs in."""

import os
import signal
from collections.abc import Mapping
from contextlib import suppress
from types import FrameType
from typing import Any, Self

from roost_protocol.client import Client
from roost_protocol.errors import RoostError

REPORT_TIMEOUT_SECONDS = 2
MISTAKES = ("invalid-param", "unknown-field", "missing-param")


def current_tab() -> tuple[str, str] | None:
    """The socket and id of the tab that this process runs in."""
    path, tab_id = os.environ.get("ROOST_SOCKET"), os.environ.get("ROOST_TAB_ID", "")
    return (path, tab_id) if path and tab_id.isdecimal() and int(tab_id) > 0 else None


class Reporter:
    """Claims the current tab on entry, and releases it on every exit, SIGHUP and SIGTERM too.

    Outside a tab, or while the daemon is away, it does nothing. Each method returns whether the
    report was accepted. Only a report that is wrong in itself raises `RoostError`.
    """

    def __init__(
        self,
        source: str,
        session_id: str = "",
        *,
        title: str | None = None,
        metadata: Mapping[str, str] | None = None,
    ) -> None:
        self._identity = {"source": source, "session_id": session_id}
        self._title = title or source
        self._metadata = dict(metadata or {})
        self._previous_handlers: dict[int, Any] = {}

    def working(self) -> bool:
        return self.report(lifecycle="working", attention="clear")

    def waiting(self, reason: str) -> bool:
        return self._alert("waiting", "warn", reason)

    def finished(self, message: str = "Turn complete") -> bool:
        return self._alert("finished", "info", message)

    def failed(self, reason: str) -> bool:
        return self._alert("failed", "error", reason)

    def report(self, **fields: Any) -> bool:
        """Send any fields of `tab.agent_report`. The default action is `preserve`."""
        if (tab := current_tab()) is None:
            return False
        params = {"tab_id": tab[1], "ownership_action": "preserve", **self._identity, **fields}
        try:
            # A connection a report: it outlasts daemon restarts and is safe in a signal handler.
            with Client(tab[0], timeout=REPORT_TIMEOUT_SECONDS) as client:
                return bool(client.call("tab.agent_report", **params)["accepted"])
        except RoostError as error:
            if error.code in MISTAKES:
                raise
            return False

    def __enter__(self) -> Self:
        self.report(ownership_action="claim", lifecycle="inactive", metadata=self._metadata)
        for number in (signal.SIGHUP, signal.SIGTERM):
            if signal.getsignal(number) not in (signal.SIG_IGN, None):
                with suppress(ValueError):  # Only the main thread may set handlers.
                    self._previous_handlers[number] = signal.signal(number, self._on_signal)
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.report(ownership_action="release")
        while self._previous_handlers:
            signal.signal(*self._previous_handlers.popitem())

    def _alert(self, lifecycle: str, severity: str, body: str) -> bool:
        return self.report(
            lifecycle=lifecycle, attention="set", severity=severity, title=self._title, body=body
        )

    def _on_signal(self, number: int, frame: FrameType | None) -> None:
        previous = self._previous_handlers[number]
        if callable(previous) and number != signal.SIGHUP:
            previous(number, frame)  # If it exits, the block releases on the way out.
            return
        self.__exit__()
        signal.raise_signal(number)
