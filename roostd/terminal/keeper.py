"""The keeper: a small process that lets tabs outlive the daemon.

It spawns and reaps each tab's child and holds a copy of its PTY master. While no daemon has
taken a master, it reads that into a bounded buffer, since a child blocks after a few kilobytes.
It starts a new daemon when one dies.

It runs as `python -IS keeper.py`, so it imports only the standard library. An old keeper must
serve a new daemon: requests may be added here, but never changed.

A message is two big-endian u32 lengths, a JSON object and a payload, with at most one descriptor.
The daemon asks, and the keeper answers `{"error": ...}` or:

    hello   {argv, env, output}      -> {version, pid, tabs, crashes}; how to start a daemon
    spawn   {tab, argv, env, cwd, cols, rows}  -> {pid} and the master
    take    {tab}                    -> {pid, code, overflowed}, the master and the buffer
    adopt   {tab, pid} and a master  -> {}
    keep    {tab} and a file         -> {}; holds it for the tab, in place of the last one
    fetch   {tab}                    -> {} and that file, if there is one
    release {tab}                    -> {code}; closes the keeper's master
    listen  {}                       -> {}; makes its socket again if that is gone. Version 2.
    goodbye {restart}                -> {}; without `restart`, the keeper exits
"""

import fcntl
import json
import os
import resource
import selectors
import signal
import socket
import struct
import sys
import termios
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NoReturn

Json = dict[str, Any]

VERSION = 2
BACKLOG = 1024
LENGTHS = struct.Struct(">II")
MAX_GAP_BYTES = 1024 * 1024
MAX_OUTPUT_FILE_BYTES = 256 * 1024
MESSAGE_TIMEOUT_SECONDS = 10
# A daemon that lasts this long was not in a crash loop.
STABLE_SECONDS = 5
FREE_RESTARTS = 3
MAX_RESTART_DELAY_SECONDS = 30


def send(peer: socket.socket, header: Json, payload: bytes = b"", fd: int | None = None) -> None:
    encoded = json.dumps(header).encode()
    socket.send_fds(peer, [LENGTHS.pack(len(encoded), len(payload))], [] if fd is None else [fd])
    peer.sendall(encoded + payload)


def receive(peer: socket.socket) -> tuple[Json, bytes, int | None]:
    start, fds, _, _ = socket.recv_fds(peer, LENGTHS.size, 1)
    for fd in fds:
        os.set_inheritable(fd, False)  # A leaked master would keep its tab from hanging up.
    sizes = LENGTHS.unpack(start + _read_exactly(peer, LENGTHS.size - len(start)))
    header = json.loads(_read_exactly(peer, sizes[0]))
    return header, _read_exactly(peer, sizes[1]), fds[0] if fds else None


def _read_exactly(peer: socket.socket, count: int) -> bytes:
    data = bytearray()
    while len(data) < count:
        if not (chunk := peer.recv(count - len(data))):
            raise ConnectionResetError("the other end has gone")
        data += chunk
    return bytes(data)


def listen_at(path: str) -> socket.socket:
    with suppress(FileNotFoundError):
        os.unlink(path)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(path)
        os.chmod(path, 0o600)
        listener.listen(BACKLOG)
        return listener.dup()


def set_size(fd: int, cols: int, rows: int) -> None:
    fcntl.ioctl(fd, termios.TIOCSWINSZ, struct.pack("HHHH", rows, cols, 0, 0))


class Held:
    def __init__(self, master: int, pid: int) -> None:
        self.master = master
        self.pid = pid
        self.code: int | None = None
        self.kept: int | None = None
        self.gap = bytearray()
        self.overflowed = False


class Keeper:
    def __init__(self, listener: socket.socket, file_limit: int) -> None:
        self.listener = listener
        self.socket_path = listener.getsockname()
        self.file_limit = file_limit  # What the user had before the daemon raised it.
        self.selector = selectors.DefaultSelector()
        self.tabs: dict[str, Held] = {}
        self.daemon: socket.socket | None = None
        self.launch: Json = {}
        self.launched_pid = 0
        self.connected_at = 0.0
        self.restart_at: float | None = None
        self.crashes = 0
        self.leaving = False

    def run(self) -> None:
        wakeups, signals = os.pipe()
        os.set_blocking(signals, False)
        signal.set_wakeup_fd(signals, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        self.watch(wakeups, lambda: self.reap(wakeups))
        self.watch(self.listener.fileno(), self.accept)
        while True:
            wait = None if self.restart_at is None else self.restart_at - time.monotonic()
            for key, _ in self.selector.select(wait):
                if self.selector.get_map().get(key.fd) is key:
                    key.data()
            if self.restart_at is not None and time.monotonic() >= self.restart_at:
                self.start_daemon()

    def watch(self, fd: int, callback: Callable[[], None]) -> None:
        self.forget(fd)
        self.selector.register(fd, selectors.EVENT_READ, callback)

    def forget(self, fd: int) -> None:
        with suppress(KeyError):
            self.selector.unregister(fd)

    def accept(self) -> None:
        try:
            peer, _ = self.listener.accept()
        except OSError:
            return
        self.lose_daemon()
        peer.settimeout(MESSAGE_TIMEOUT_SECONDS)
        self.daemon, self.connected_at, self.restart_at = peer, time.monotonic(), None
        self.leaving = False
        self.watch(peer.fileno(), self.serve)

    def serve(self) -> None:
        assert self.daemon
        try:
            request, _, fd = receive(self.daemon)
            try:
                reply, payload, master = self.answer(request, fd)
            except (OSError, LookupError, ValueError) as error:
                reply, payload, master = {"error": str(error)}, b"", None
            send(self.daemon, reply, payload, master)
        except (OSError, ValueError):
            self.lose_daemon()
            return
        if request.get("op") == "goodbye" and not request.get("restart"):
            sys.exit(0)

    def answer(self, request: Json, fd: int | None) -> tuple[Json, bytes, int | None]:
        op = request["op"]
        if op == "hello":
            self.launch = request
            about = {"version": VERSION, "pid": os.getpid(), "crashes": self.crashes}
            return about | {"tabs": list(self.tabs)}, b"", None
        if op == "spawn":
            tab = self.tabs[request["tab"]] = self.spawn(request)
            return {"pid": tab.pid}, b"", tab.master
        if op == "take":
            tab = self.tabs[request["tab"]]
            self.forget(tab.master)
            reply = {"pid": tab.pid, "code": tab.code, "overflowed": tab.overflowed}
            gap, tab.gap, tab.overflowed = bytes(tab.gap), bytearray(), False
            return reply, gap, tab.master
        if op == "adopt" and fd is not None:
            self.tabs[request["tab"]] = Held(fd, request["pid"])
            return {}, b"", None
        if op == "keep":
            tab = self.tabs[request["tab"]]
            tab.kept, old = fd, tab.kept
            if old is not None:
                os.close(old)
            return {}, b"", None
        if op == "fetch":
            return {}, b"", self.tabs[request["tab"]].kept
        if op == "release":
            self.reap()
            tab = self.tabs.pop(request["tab"])
            self.forget(tab.master)
            for held in (tab.master, tab.kept):
                if held is not None:
                    os.close(held)
            return {"code": tab.code}, b"", None
        if op == "listen":
            self.listen_again()
            return {}, b"", None
        if op == "goodbye":
            self.leaving = True
            return {}, b"", None
        raise ValueError(f"this keeper (version {VERSION}) cannot do {op!r}")

    def spawn(self, request: Json) -> Held:
        master, slave = os.openpty()

        def enter_terminal() -> None:
            os.login_tty(slave)
            os.chdir(request["cwd"])

        try:
            set_size(master, request["cols"], request["rows"])
            attributes = termios.tcgetattr(slave)
            attributes[0] |= 0x4000  # IUTF8, so that erasing takes a whole character.
            termios.tcsetattr(slave, termios.TCSANOW, attributes)
            pid = self.fork_and_exec(request["argv"], request["env"], enter_terminal)
        except BaseException:
            os.close(master)
            raise
        finally:
            os.close(slave)
        os.set_blocking(master, False)
        return Held(master, pid)

    def fork_and_exec(self, argv: list[str], env: Json, prepare: Callable[[], None]) -> int:
        failures, report = os.pipe()
        with open(failures, "rb") as pipe:
            try:
                if (pid := os.fork()) == 0:
                    self.become(argv, env, prepare, report)
            finally:
                os.close(report)
            if failure := pipe.read():  # The pipe closes empty when the exec succeeds.
                raise OSError(failure.decode(errors="replace"))
        return pid

    def become(
        self, argv: list[str], env: Json, prepare: Callable[[], None], report: int
    ) -> NoReturn:
        try:
            signal.set_wakeup_fd(-1)
            for number in signal.valid_signals():
                with suppress(OSError, ValueError):
                    signal.signal(number, signal.SIG_DFL)
            signal.pthread_sigmask(signal.SIG_SETMASK, [])
            prepare()
            ceiling = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
            resource.setrlimit(resource.RLIMIT_NOFILE, (self.file_limit, ceiling))
            os.execvpe(argv[0], argv, env)
        except BaseException as error:
            cause = getattr(error, "strerror", None) or error
            os.write(report, f"cannot run {argv[0]!r}: {cause}".encode(errors="replace"))
        finally:
            os._exit(127)

    def reap(self, wakeups: int | None = None) -> None:
        if wakeups is not None:
            os.read(wakeups, 4096)
        with suppress(ChildProcessError):
            while (reaped := os.waitpid(-1, os.WNOHANG))[0]:
                pid, code = reaped[0], os.waitstatus_to_exitcode(reaped[1])
                for tab in self.tabs.values():
                    if tab.pid == pid:
                        tab.code = code
                if pid == self.launched_pid:
                    self.launched_pid = 0
                    if self.daemon is None and self.restart_at is None:
                        self.schedule_restart()

    def drain(self, tab: Held) -> None:
        try:
            data = os.read(tab.master, 65536)
        except BlockingIOError:
            return
        except OSError:
            data = b""
        if not data:
            self.forget(tab.master)
        tab.gap += data
        if len(tab.gap) > MAX_GAP_BYTES:
            del tab.gap[:-MAX_GAP_BYTES]
            tab.overflowed = True

    def lose_daemon(self) -> None:
        if self.daemon is None:
            return
        self.forget(self.daemon.fileno())
        self.daemon.close()
        self.daemon, self.launched_pid = None, 0
        for tab in self.tabs.values():
            self.watch(tab.master, lambda tab=tab: self.drain(tab))  # type: ignore[misc]
        if self.leaving or time.monotonic() - self.connected_at > STABLE_SECONDS:
            self.crashes = 0
        if self.leaving:
            self.restart_at = time.monotonic()
        else:
            self.schedule_restart()

    def schedule_restart(self) -> None:
        self.crashes += 1
        excess = min(self.crashes - FREE_RESTARTS, 10)
        delay = min(0.25 * 2**excess, MAX_RESTART_DELAY_SECONDS) if excess > 0 else 0
        self.restart_at = time.monotonic() + delay
        if delay:
            self.say(f"keeper: {self.crashes} daemons in a row died; waiting {delay:g} s")

    def start_daemon(self) -> None:
        self.restart_at = None
        running = any(tab.code is None for tab in self.tabs.values())
        hopeless = not running and self.crashes > FREE_RESTARTS
        if hopeless or not self.launch or not (running or os.path.exists(self.socket_path)):
            sys.exit(0)
        try:
            self.listen_again()
            self.launched_pid = self.fork_and_exec(
                self.launch["argv"], self.launch["env"], self.enter_background
            )
        except OSError as error:
            self.say(
                f"{error}; if roostd was moved, run `roostctl session start` from its new place"
            )
            self.schedule_restart()

    def listen_again(self) -> None:
        if os.path.exists(self.socket_path):
            return
        os.makedirs(os.path.dirname(self.socket_path), 0o700, exist_ok=True)
        listener = listen_at(self.socket_path)
        self.forget(self.listener.fileno())
        self.listener.close()
        self.listener = listener
        self.watch(listener.fileno(), self.accept)

    def say(self, line: str) -> None:
        with suppress(OSError, KeyError), open(self.launch["output"], "a") as output:
            if output.tell() < MAX_OUTPUT_FILE_BYTES:
                output.write(f"{line}\n")

    def enter_background(self) -> None:
        os.setsid()
        with suppress(OSError):
            output = os.open(self.launch["output"], os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
            if os.fstat(output).st_size > MAX_OUTPUT_FILE_BYTES:
                os.ftruncate(output, 0)
            os.dup2(output, 2)


def main() -> None:
    listener = socket.socket(fileno=int(sys.argv[1]))
    listener.set_inheritable(False)
    if os.fork() == 0:  # So that the daemon has no child to wait for.
        os.setsid()
        os.chdir("/")
        with suppress(ValueError, OSError):  # It holds two descriptors for each tab.
            soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 4096)), hard))
        Keeper(listener, int(sys.argv[2])).run()


if __name__ == "__main__":
    main()
