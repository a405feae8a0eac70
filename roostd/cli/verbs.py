"""How a verb is declared, and what it gets to work with."""

import argparse
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from roost_protocol import Client, NotRunning, RoostError
from roost_protocol.client import Json, to_json
from roost_protocol.paths import default_socket, own_socket
from roost_protocol.ref import LOCAL
from roost_protocol.text import one_line, plain

MAX_CELL_CHARS = 60


class Failure(RoostError):
    """An error with an exit status of its own."""

    def __init__(self, code: str, message: str, status: int) -> None:
        super().__init__(code, message)
        self.status = status


class Invocation:
    """One run of a verb: its arguments, its connection and its output."""

    def __init__(self, program: str, args: argparse.Namespace) -> None:
        self.program = program
        self.args = args
        self.json: bool = args.json
        self.socket: str = args.socket or default_socket()
        self.host: str | None = None if args.host == LOCAL else args.host
        self._client: Client | None = None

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
        try:
            return Client(self.socket)
        except NotRunning:
            if self.program != "roost" or self.socket != own_socket():
                raise
        from roostd.system.launch import start_daemon

        start_daemon()
        return Client(self.socket)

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
