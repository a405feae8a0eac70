"""How a verb is declared, and what it gets to work with."""

import argparse
import io
import os
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from roost_protocol import Client, NotRunning, RoostError
from roost_protocol.client import Json, to_json
from roost_protocol.paths import default_socket, own_socket
from roost_protocol.ref import LOCAL
from roost_protocol.text import one_line, plain
from roostd.system import ssh_agent

if TYPE_CHECKING:
    from roostd.cli.stopping import StopListener

MAX_CELL_CHARS = 60
# How long after --timeout an answer may still come, so that `--timeout 0` can look once.
LAST_ANSWER_SECONDS = 2.0


class Failure(RoostError):
    """An error with an exit status of its own."""

    def __init__(self, code: str, message: str, status: int) -> None:
        super().__init__(code, message)
        self.status = status


class Invocation:
    """One run of a verb: its arguments, its connection and its output."""

    def __init__(self, program: str, args: argparse.Namespace, *, lends_agent: bool = True) -> None:
        self.program = program
        self.args = args
        self.json: bool = args.json
        self.socket: str = args.socket or default_socket()
        self.host: str | None = None if args.host == LOCAL else args.host
        self._client: Client | None = None
        self._cutoff: float | None = None
        # Only its first connection may: after that, a missing daemon was stopped or will be back.
        self._may_start_daemon = program == "roost" and self.socket == own_socket()
        is_outside = self.socket == own_socket() and not os.environ.get("ROOST_TAB_ID")
        self._owes_agent = lends_agent and is_outside
        self._share_ssh_agent()
        if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.encoding != "utf-8":
            # A name that the locale cannot spell must not fail the command. JSON is always UTF-8.
            sys.stdout.reconfigure(encoding="utf-8" if self.json else None, errors="replace")

    @cached_property
    def stops(self) -> "StopListener":
        from roostd.cli.stopping import StopListener

        return StopListener(self.socket)

    def limit(self, timeout: float | None) -> float | None:
        """Bound every call from now on by --timeout, and return when that runs out."""
        if timeout is None:
            return None
        deadline = time.monotonic() + timeout
        self._cutoff = deadline + LAST_ANSWER_SECONDS
        self.close()
        return deadline

    def connect(self) -> Client:
        """Open a new connection, to the daemon of --host if that was given."""
        client = self.connect_here()
        if self.host:
            try:
                client.call("host.dial", id=self.host)
            except RoostError:
                client.close()
                raise
        return client

    def connect_here(self) -> Client:
        """`roost` starts this user's daemon if it has to."""
        may_start, self._may_start_daemon = self._may_start_daemon, False
        try:
            return Client(self.socket, deadline=self._cutoff)
        except NotRunning:
            if not may_start:
                raise
        self._start_daemon()
        self._share_ssh_agent()
        return Client(self.socket, deadline=self._cutoff)

    def _start_daemon(self) -> None:
        from roostd.system.launch import start_daemon

        if self._cutoff is None:
            start_daemon()
            return
        import threading

        failures: list[Exception] = []

        def start() -> None:
            try:
                start_daemon()
            except (RoostError, OSError) as error:
                failures.append(error)

        # If it outlasts the cutoff, the connection that follows reports the timeout.
        starter = threading.Thread(target=start, daemon=True)
        starter.start()
        starter.join(self._cutoff - time.monotonic())
        if failures:
            raise failures[0]

    def _share_ssh_agent(self) -> None:
        """Tried again later, since the run directory may come only with the daemon."""
        self._owes_agent = self._owes_agent and not ssh_agent.publish()

    def call(self, op: str, /, **params: Any) -> Json:
        self._client = self._client or self.connect()
        return self._client.call(op, **params)

    def path(self, given: str) -> str:
        """A directory as the daemon needs it, which knows nothing of where we are."""
        if self.host:
            return given if given.startswith(("/", "~")) or not given else f"~/{given}"
        try:
            return given if not given or given.startswith("~") else os.path.abspath(given)
        except OSError:
            raise usage_error(
                f"the current directory is gone: give {given!r} as an absolute path"
            ) from None

    def wait(self, op: str, /, **params: Any) -> Json:
        """Like `call`, for an op that may take any time."""
        self._client = self._client or self.connect()
        self._client.set_timeout(None)
        return self._client.call(op, **params)

    def refuse_host(self, why: str) -> None:
        if self.host:
            raise usage_error(f"{why}; run it on {self.host} itself")

    def close(self) -> None:
        self._share_ssh_agent()
        if self._client:
            self._client.close()
            self._client = None

    def show(self, data: object, text: str = "") -> None:
        """Print `data` under --json, else `text`."""
        if self.json:
            print(to_json(data), flush=True)
        elif text:
            print(plain(text), flush=True)

    def warn(self, text: str) -> None:
        print(f"{self.program}: {plain(text)}", file=sys.stderr, flush=True)


Run = Callable[[Invocation], int | None]


class Option(NamedTuple):
    flags: tuple[str, ...]
    settings: dict[str, Any]


class Verb(NamedTuple):
    run: Run
    options: tuple[Option, ...]


VERBS: dict[str, Verb] = {}


def option(*flags: str, **settings: Any) -> Option:
    """Takes what `ArgumentParser.add_argument` takes."""
    return Option(flags, settings)


def switch(*flags: str, help: str) -> Option:
    return option(*flags, action="store_true", help=help)


def verb(name: str, *options: Option) -> Callable[[Run], Run]:
    """Declare a verb such as "tab open". Its docstring is its help; it returns an exit status."""

    def register(run: Run) -> Run:
        VERBS[name] = Verb(run, options)
        return run

    return register


def seconds(text: str) -> float:
    """An argument's type. argparse puts its name in the message for a bad value."""
    if not 0 <= (value := float(text)) <= 10**9:
        raise ValueError(text)
    return value


def usage_error(message: str) -> RoostError:
    return RoostError("usage", message)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Align columns. The last one is never cut."""
    last = len(header) - 1
    cells = [
        [one_line(str(cell), 4096 if at == last else MAX_CELL_CHARS) for at, cell in enumerate(row)]
        for row in (header, *rows)
    ]
    widths = [max(_width(row[at]) for row in cells) for at in range(len(header))]
    return "\n".join(
        "  ".join(cell + " " * (widths[at] - _width(cell)) for at, cell in enumerate(row)).rstrip()
        for row in cells
    )


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from unicodedata import combining, east_asian_width

    return sum(0 if combining(char) else 1 + (east_asian_width(char) in "WF") for char in text)
