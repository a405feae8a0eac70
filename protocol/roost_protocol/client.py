"""A blocking client. Results are plain dicts, so fields from a newer daemon do no harm.

It uses the standard library's JSON, since importing msgspec would double a command's time.
"""

import binascii
import json
import socket
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Self

from roost_protocol.errors import ConnectionLost, NotRunning, RoostError
from roost_protocol.limits import MAX_LINE_BYTES
from roost_protocol.paths import default_socket

Json = dict[str, Any]

READ_BYTES = 256 * 1024
LATE = "the daemon did not answer in time"


class Client:
    """One connection to a daemon. Use it from one thread at a time.

    `path` defaults to `$ROOST_SOCKET`, else this user's daemon. `timeout` bounds each wait for
    the daemon, in seconds; None waits for ever. `deadline`, a `time.monotonic()` value, bounds
    them all together, so that a daemon that trickles bytes cannot stretch a call.
    """

    def __init__(
        self, path: str | None = None, *, timeout: float | None = 30, deadline: float | None = None
    ) -> None:
        self.path = path or default_socket()
        self.deadline = deadline
        self._timeout = timeout
        self._buffer = bytearray()
        self._last_id = 0
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_STREAM)
        self._socket.settimeout(timeout)
        try:
            self._heed_deadline()
            self._socket.connect(self.path)
        except OSError as error:
            self._socket.close()
            if isinstance(error, TimeoutError):
                raise RoostError("timeout", LATE) from None
            if isinstance(error, FileNotFoundError | ConnectionRefusedError):
                raise NotRunning(self.path) from None
            raise ConnectionLost(f"cannot connect to {self.path}: {error}") from None

    def call(self, op: str, /, **params: Any) -> Json:
        """Run one op and return its result. Params that are None are left out.

        Bytes are sent as base64. A refusal raises `RoostError` with the daemon's code.
        """
        self._last_id += 1
        given = {name: value for name, value in params.items() if value is not None}
        result: Json = self._exchange({"id": str(self._last_id), "op": op, "params": given})[
            "result"
        ]
        return result

    def subscribe(self, **params: Any) -> Iterator[Json]:
        """Subscribe now, and return an iterator of `{"event", "data", "revision"}`.

        It ends after `session.stopping`, and raises `ConnectionLost` if the stream breaks. The
        connection serves no more calls.
        """
        revision = self.call("events.subscribe", **params)["revision"]
        return self._events(revision)

    def set_timeout(self, timeout: float | None) -> None:
        self._timeout = timeout
        self._socket.settimeout(timeout)

    def close(self) -> None:
        self._socket.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()

    def _heed_deadline(self) -> None:
        if self.deadline is not None:
            if (left := self.deadline - time.monotonic()) <= 0:
                raise TimeoutError
            self._socket.settimeout(left if self._timeout is None else min(left, self._timeout))

    def _events(self, revision: int) -> Iterator[Json]:
        while True:
            batch = self._receive()
            if "revision" not in batch:
                yield batch
                return
            revision += 1
            if batch["revision"] != revision:
                raise ConnectionLost(f"the event stream skipped revision {revision}")
            shared = {key: value for key, value in batch.items() if key != "events"}
            for event in batch["events"]:
                yield event | shared

    def _exchange(self, message: Json) -> Json:
        try:
            line = to_json(message).encode() + b"\n"
        except UnicodeEncodeError:
            raise RoostError("invalid-param", "text must be valid UTF-8") from None
        try:
            self._heed_deadline()
            self._socket.sendall(line)
        except TimeoutError:
            raise RoostError("timeout", LATE) from None
        except (BrokenPipeError, ConnectionResetError):
            pass  # A daemon that turns a connection away says why before it closes.
        except OSError as error:
            raise ConnectionLost(f"cannot write to the daemon: {error}") from None
        reply = self._receive()
        if not reply.get("ok"):
            refusal = reply.get("error") or {}
            raise RoostError(
                refusal.get("code", "shutting-down"), refusal.get("message", "the daemon stopped")
            )
        return reply

    def _receive(self) -> Json:
        searched = 0
        while (end := self._buffer.find(b"\n", searched)) < 0:
            searched = len(self._buffer)
            if searched > MAX_LINE_BYTES:
                raise ConnectionLost("the daemon sent an oversized line")
            try:
                self._heed_deadline()
                data = self._socket.recv(READ_BYTES)
            except TimeoutError:
                raise RoostError("timeout", LATE) from None
            except OSError as error:
                raise ConnectionLost(f"cannot read from the daemon: {error}") from None
            if not data:
                raise ConnectionLost("the daemon closed the connection")
            self._buffer += data
        line = self._buffer[:end]
        del self._buffer[: end + 1]
        with suppress(ValueError, RecursionError):
            if isinstance(message := json.loads(line), dict):
                return message
        raise ConnectionLost(f"{self.path} is not a roostd socket")


def to_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=_plain_value)


def _plain_value(value: object) -> object:
    if isinstance(value, bytes | bytearray | memoryview):
        return binascii.b2a_base64(value, newline=False).decode()
    from msgspec import to_builtins  # Whoever has a Struct has imported it already.

    return to_builtins(value)


def hand_over(client: Client) -> tuple[socket.socket, bytes]:
    """Take a client's socket and unread bytes, to read a stream in another way."""
    return client._socket, bytes(client._buffer)


def attach(client: Client, tab_id: str, **handshake: Any) -> Json:
    """Send an attach handshake and return the reply. Frames follow: see `hand_over`."""
    return client._exchange({"attach": tab_id, "kinds": ["vt"], **handshake})
