"""A terminal for a client to run in: a PTY with an emulator behind it."""

import os
import select
import subprocess
import sys
import termios

from roostd.terminal.keeper import set_size
from roostd.terminal.screen import Screen
from tests.harness.machine import Repeat, wait_for

TAKE_TERMINAL = "import os, sys; os.login_tty(0); os.execvp(sys.argv[1], sys.argv[1:])"


class Terminal:
    def __init__(self, machine, *argv, cols=100, rows=30, **env):
        self.master, self.slave = os.openpty()
        set_size(self.master, cols, rows)
        self.modes_at_start = self.modes()
        self.output = b""
        self.screen = Screen(cols, rows, lambda reply: os.write(self.master, reply))
        self.process = machine.popen(
            *(sys.executable, "-IS", "-c", TAKE_TERMINAL, *argv),
            stdin=self.slave,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=machine.env | env,
        )
        machine.cleanups.append(self._close)

    def modes(self):
        return termios.tcgetattr(self.slave)

    def pump(self, seconds=0):
        """Take in what has been printed. With `seconds`, wait for it and say if any came."""
        waited = bool(seconds)
        came = False
        while select.select([self.master], [], [], seconds)[0]:
            came = True
            data = os.read(self.master, 65536)
            self.output += data
            self.screen.feed(data)
            seconds = 0
            if len(data) < 1024:
                break
        return waited and came

    def text(self):
        self.pump()
        return "\n".join(self.screen.dump(None).rows_text)

    def type(self, text):
        os.write(self.master, text.encode())

    def resize(self, cols, rows):
        self.pump()
        self.screen.resize(cols, rows)
        set_size(self.master, cols, rows)

    def wait(self, condition):
        return wait_for(lambda: self.pump() or condition(), self.text)

    def wait_text(self, *texts):
        self.wait(lambda: all(text in self.text() for text in texts))

    def press_until(self, key, text):
        """For a program that ignores a key which comes too soon."""
        presses = Repeat(lambda: self.type(key))
        self.wait(lambda: text in self.text() or presses())

    def wait_gone(self, text):
        self.wait(lambda: text not in self.text())

    def wait_exit(self):
        self.wait(lambda: self.process.poll() is not None)
        self.pump()
        return self.process.returncode

    def _close(self):
        os.close(self.master)
        os.close(self.slave)
        self.screen.close()
