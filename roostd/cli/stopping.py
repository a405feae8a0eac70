"""Tell a daemon that was stopped, which ends a wait, from one that is coming back."""

import os
import threading
import time
from contextlib import suppress

from roost_protocol import Client, RoostError

RESUBSCRIBE_SECONDS = 0.25
# How long the socket may be missing before that counts as a stop that nobody heard.
VACANT_SECONDS = 5.0
RESTART_SECONDS = 60.0


class Stopped(RoostError):
    def __init__(self, host: str | None) -> None:
        whose = f"the daemon on {host}" if host else "the daemon"
        super().__init__("not-running", f"{whose} was stopped, and its tabs with it")


class StopListener:
    """Only an event stream says why a daemon leaves, so a thread listens to each that matters."""

    def __init__(self, socket_path: str) -> None:
        self._socket = socket_path
        self._stopped: dict[str | None, threading.Event] = {}
        self._vacant_since: float | None = None
        self._patience = VACANT_SECONDS

    def follow(self, host: str | None) -> None:
        """Listen to this machine's daemon, and to the host's if one is given."""
        for where in {None, host}:
            stopped = threading.Event()
            if self._stopped.setdefault(where, stopped) is stopped:
                threading.Thread(target=self._listen, args=(where,), daemon=True).start()

    def check(self, host: str | None) -> None:
        """Raise `Stopped` if either of them was."""
        for where in (None, host):
            if where in self._stopped and self._stopped[where].is_set():
                raise Stopped(where)
        if self._stays_vacant():
            raise Stopped(None)

    def _listen(self, host: str | None) -> None:
        while True:
            with suppress(RoostError):
                if (reason := self._reason_for_leaving(host)) == "stop":
                    self._stopped[host].set()
                    return
                if reason == "restart" and not host:
                    self._patience = RESTART_SECONDS
            time.sleep(RESUBSCRIBE_SECONDS)

    def _reason_for_leaving(self, host: str | None) -> object:
        with Client(self._socket, timeout=None) as client:
            if host:
                client.call("host.dial", id=host)
            events = client.subscribe()
            self._vacant_since, self._patience = None, VACANT_SECONDS
            last = (event for event in events if event.get("event") == "session.stopping")
            return next(last, {}).get("data", {}).get("reason")

    def _stays_vacant(self) -> bool:
        """A daemon that is stopped removes its socket, and one that crashes does not."""
        if os.path.exists(self._socket):
            self._vacant_since = None
            return False
        since = self._vacant_since = self._vacant_since or time.monotonic()
        return time.monotonic() - since > self._patience
