"""Stands in a tab for an agent, and plays the steps that `agents.py` sends over a socket.

A step comes `gap` seconds after the one before began. It may `print`, `edit` a file, or `run` a
hook's command. The answer to a list of steps is when each began and ended.
"""

import json
import os
import socket
import subprocess
import sys
import time


def play(steps):
    due = time.monotonic()
    for step in steps:
        due += step["gap"]
        time.sleep(max(due - time.monotonic(), 0))
        if "edit" in step:
            with open(step["edit"], "a") as file:
                file.write("one more line\n")
        began = time.monotonic()
        if "print" in step:
            os.write(1, step["print"].encode())
        if "run" in step:
            payload = step["input"].encode()
            subprocess.run(step["run"], shell=True, input=payload, capture_output=True, check=True)
        yield began, time.monotonic()


with socket.socket(socket.AF_UNIX) as bench:
    bench.connect(sys.argv[1])
    for line in bench.makefile():
        bench.sendall(json.dumps(list(play(json.loads(line)))).encode() + b"\n")
