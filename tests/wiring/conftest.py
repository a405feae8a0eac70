import json
import os
import subprocess
import sys

import pytest

from roostd.wiring import login_path, versions

ROOSTCTL = "import sys; from roostd.cli.main import roostctl; sys.exit(roostctl())"


class Machine:
    """A throwaway HOME with Claude's config directory and a stand-in for its program."""

    def __init__(self, home):
        self.home = home
        self.settings = home / ".claude/settings.json"
        self.config = home / ".config/roost/config.conf"
        self.record_path = home / ".config/roost/agent-hooks.json"
        self.settings.parent.mkdir(parents=True)
        self.install_claude("echo '2.1.358 (Claude Code)'")

    def install_claude(self, script, place="path"):
        program = self.home / place / "claude"
        program.parent.mkdir(parents=True, exist_ok=True)
        program.write_text(f"#!/bin/sh\nPATH=/usr/bin:/bin\n{script}\n")
        program.chmod(0o755)

    def configure(self, text):
        self.config.parent.mkdir(parents=True, exist_ok=True)
        self.config.write_text(text)

    def hooks(self):
        return json.loads(self.settings.read_text())["hooks"]

    def record(self):
        return json.loads(self.record_path.read_text())

    def snapshot(self):
        return {path: path.is_file() and path.read_bytes() for path in self.home.rglob("*")}

    def start(self, *args, code=ROOSTCTL):
        return subprocess.Popen(
            [sys.executable, "-c", code, *args],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )


@pytest.fixture
def machine(tmp_path, monkeypatch):
    home = tmp_path.resolve() / "home"
    for name in list(os.environ):
        if not name.startswith("PYTEST"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("PATH", str(home / "path"))
    monkeypatch.setattr(versions, "SYSTEM_PLACES", ())
    # The system's profile would put this machine's own agents on the PATH.
    monkeypatch.setenv("SHELL", "/bin/false")
    monkeypatch.setattr(login_path, "SLOW_SECONDS", float("inf"))
    # On a busy machine the stand-in could be slow enough to be cached.
    monkeypatch.setattr(versions, "SLOW_SECONDS", float("inf"))
    return Machine(home)
