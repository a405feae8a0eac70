"""An agent that only asks, and logs each choice. With `swap`, a Down replaces its question.

With `numbered`, its questions stay short however many it asks. With `same`, the next one looks
like the last.
"""

import os
import signal
import sys
import tty
from pathlib import Path

OPTIONS = ["No", "Yes"]
command, at, answers = "make", 0, 0


def draw(*_):
    rows = [f"{'❯' if n == at else ' '} {n + 1}. {it}" for n, it in enumerate(OPTIONS)]
    lines = "\r\n".join([f"Run this? {command}", *rows])
    os.write(1, f"\x1b[?25l\x1b[2J\x1b[H{lines}\n".encode())


tty.setraw(0)
# As real agents do. A new daemon asks for it, since a crash loses the last output.
signal.signal(signal.SIGWINCH, draw)
while True:
    draw()
    key = os.read(0, 16)
    if key == b"\r":
        with Path.home().joinpath("chosen").open("a") as log:
            print(OPTIONS[at], command, file=log)
        at, answers = 0, answers + 1
        if "same" not in sys.argv:
            command = f"make {answers}" if "numbered" in sys.argv else command + " more"
    elif key == b"\x1b[A":
        at = 0
    elif key == b"\x1b[B":
        at = 1
        command = "rm -rf build" if "swap" in sys.argv else command
    elif key == b"!":
        os.system(Path.home().joinpath("tool").read_text())
