"""Agents that replay real recordings, each started at a shell's prompt in a git checkout."""

import json
import shlex
import socket
import sys
import uuid
from itertools import count, takewhile
from pathlib import Path

from roostd.brands.base import hook_command
from tests.harness.machine import PATIENCE_SECONDS, REPOSITORY

FILES = 200


def checkouts(machine, how_many):
    """Worktrees of one new repository."""
    for number in range(FILES):
        machine.write(f"project/part{number % 10}/file{number}.py", f"value = {number}\n" * 50)
    git = ["git", "-C", "project", "-c", "user.name=Ann", "-c", "user.email=ann@example.com"]
    for command in ("init -b main", "add .", "commit -m Start"):
        machine.run(*git, *command.split())
    folders = [machine.home / f"work{number}" for number in range(how_many)]
    for folder in folders:
        machine.run(*git, "worktree", "add", folder)
    return folders


def recorded_session(brand):
    """Its records up to the end of its first turn, and each later turn's, without its exit."""
    (path,) = (REPOSITORY / "tests/recordings").glob(f"{brand}-*/timeline.jsonl")
    records = map(json.loads, path.read_text().splitlines())
    turns, before = [[]], 0
    for record in takewhile(lambda it: not it.get("user", "").startswith("type /"), records):
        if record.get("user", "").startswith("type "):
            turns.append([])
        turns[-1].append(record | {"gap": (record["t_ms"] - before) / 1000})
        before = record["t_ms"]
    return turns[0] + turns[1], turns[2:]


def event_of(record):
    return record.get("hook", {}).get("hook_event_name")


class Agent:
    def __init__(self, machine, brand, folder):
        self.brand, self.folder, self.session = brand, folder, str(uuid.uuid4())
        self._turn_keys = count()
        self.new_turn()
        replayer = [sys.executable, "-IS", str(Path(__file__).with_name("replayer.py"))]
        machine.write(f".local/bin/{brand}", f'#!/bin/sh\nexec {shlex.join(replayer)} "$1"', 0o755)
        self.tab = machine.shell(cwd=str(folder))
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(address := str(machine.home / f"agent{self.tab}"))
            listener.listen()
            listener.settimeout(PATIENCE_SECONDS)
            machine.type(self.tab, f"{machine.bin / brand} {address}\r")
            self._socket = listener.accept()[0]
        self._answers = self._socket.makefile()
        machine.cleanups += [self._socket.close, self._answers.close]

    def new_turn(self):
        self._turn_key = f"{self.session}-{next(self._turn_keys)}"

    def step(self, record, gap=0):
        """The record as this agent's: with its own ids and its own folder."""
        if "osc" in record:
            return {
                "gap": gap,
                "print": f"\x1b]7501;{record['osc']}\x1b\\" * (record["osc"] != "?"),
            }
        if "hook" not in record:
            return {"gap": gap, "print": record.get("user", "") + "\r\n"}
        payload = record["hook"] | {"session_id": self.session, "cwd": str(self.folder)}
        payload |= {key: self._turn_key for key in ("prompt_id", "turn_id") if key in payload}
        step = {"gap": gap, "run": hook_command(self.brand), "input": json.dumps(payload)}
        return step | ({"edit": "mock-ran.txt"} if event_of(record) == "PostToolUse" else {})

    def start(self, steps):
        self._socket.sendall(json.dumps(steps).encode() + b"\n")

    def finish(self):
        """When each step began and ended."""
        return json.loads(self._answers.readline())

    def play(self, steps):
        self.start(steps)
        return self.finish()
