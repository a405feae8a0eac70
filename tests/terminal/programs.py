"""Run a real program in a PTY, with a Screen as its terminal."""

import contextlib
import os
import select
import shutil
import signal
import subprocess
import sys
import termios
import time

import pytest

from roostd.terminal.osc import OscScanner, parse
from roostd.terminal.screen import Screen
from tests.harness.machine import PATIENCE_SECONDS

COLS, ROWS = 80, 24
# Makes the PTY the controlling terminal, without running Python in a forked copy of the tests.
LAUNCHER = "import os, sys; os.login_tty(0); os.execv(sys.argv[1], sys.argv[1:])"


def find(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def clean_environment(home):
    locale = "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"
    return {"HOME": str(home), "PATH": os.defpath, "TERM": "xterm-256color", "LANG": locale}


class Program:
    def __init__(self, argv, env):
        self.master, slave = os.openpty()
        termios.tcsetwinsize(slave, (ROWS, COLS))
        self.screen = Screen(COLS, ROWS, self.type)
        self.output = b""
        self.events = []
        self._scanner = OscScanner()
        command = [sys.executable, "-IS", "-c", LAUNCHER, *argv]
        self.process = subprocess.Popen(command, stdin=slave, env=env, cwd=env["HOME"])
        os.close(slave)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process.poll() is None:
            os.kill(self.process.pid, signal.SIGKILL)
        os.close(self.master)
        self.process.wait()
        self.screen.close()

    def type(self, data):
        os.write(self.master, data)

    def text(self):
        dump = self.screen.dump(2000)
        return "\n".join(dump.scrollback_text + dump.rows_text)

    def wait_until(self, condition):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not condition():
            assert self._read(deadline), f"the program ended:\n{self.text()}"

    def wait_for_exit(self):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while self._read(deadline):
            pass
        self.process.wait(PATIENCE_SECONDS)

    def _read(self, deadline):
        ready, _, _ = select.select([self.master], [], [], max(deadline - time.monotonic(), 0))
        assert ready, f"timed out, having seen {self.events} and:\n{self.text()}"
        data = b""
        with contextlib.suppress(OSError):  # Linux reports a hang-up as EIO.
            data = os.read(self.master, 65536)
        self.output += data
        self.screen.feed(data)
        self.events += [parse(body) for _, body in self._scanner.feed(data)]
        return bool(data)
