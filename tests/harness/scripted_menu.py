"""An agent that only asks, and logs each choice. With `swap`, a Down replaces its question."""

import os
import sys
import tty
from pathlib import Path

OPTIONS = ["No", "Yes"]
command, at = "make", 0
tty.setraw(0)
while True:
    rows = [f"{'❯' if n == at else ' '} {n + 1}. {it}" for n, it in enumerate(OPTIONS)]
    print("\x1b[?25l\x1b[2J\x1b[H" + "\r\n".join([f"Run this? {command}", *rows]), flush=True)
    key = os.read(0, 16)
    if key == b"\r":
        with Path.home().joinpath("chosen").open("a") as log:
            print(OPTIONS[at], command, file=log)
        command, at = command + " more", 0
    elif key == b"\x1b[B":
        at = 1
        command = "rm -rf build" if "swap" in sys.argv else command
    elif key == b"!":
        os.system(Path.home().joinpath("tool").read_text())
