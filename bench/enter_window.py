"""Measure how old the screen is that `roost send` has seen, when its Enter reaches the agent."""

import statistics
import sys

from roost_protocol import RoostError
from tests.harness.machine import Machine

SAMPLES = 30
# The terminal answers a query as it reads it. So the last one answered ahead of the Enter is the
# last output that was looked at, and a dialog drawn after that would have been missed.
AGENT = r"""
import os, select, sys, time, tty
tty.setraw(0)
def say(text): os.write(1, text.encode())
say("\033[?2004h\033]7501;state=idle:app=probe\007")
for number in range(10**6):
    got = b""
    while b"\033[201~" not in got:
        got += os.read(0, 4096)
    say(f"echo {number}\r\n")
    got, asked = b"", []
    while b"\r" not in got:
        asked.append(time.monotonic())
        say("\033[5n")
        if select.select([0], [], [], 0.001)[0]:
            got += os.read(0, 4096)
        if b"\r" not in got:
            select.select([0], [], [], 0.0005)
    seen = got.partition(b"\r")[0].count(b"\033[0n")
    with open(sys.argv[1], "a") as file:
        print(time.monotonic() - asked[seen - 1], file=file)
    say("\033]7501;state=working:app=probe\007\033]7501;state=done:app=probe\007")
"""


def main():
    machine = Machine()
    try:
        results = machine.home / "windows"
        tab = machine.start().open(sys.executable, "-c", AGENT, results)
        machine.wait_tab(tab, hook_active=True)
        for _ in range(SAMPLES):
            machine.call("tab.prompt", tab_id=tab, text="hello")
        found = [float(line) * 1000 for line in results.read_text().split()]
    except RoostError as error:
        sys.exit(error.message)
    finally:
        machine.destroy()
    print(f"{len(found)} prompts: median {statistics.median(found):.1f} ms, most {max(found):.1f}")


if __name__ == "__main__":
    main()
