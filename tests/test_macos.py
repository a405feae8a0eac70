"""What can be checked of macOS from anywhere."""

import plistlib
import runpy
import subprocess
import sys
import tomllib
from pathlib import Path
from unittest.mock import Mock

import pytest

from roostd import settings
from roostd.terminal.environment import LOGIN_SHELLS
from roostd.ui.alerts import OuterAlerts

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize(("platform", "passed_on"), [("darwin", True), ("linux", False)])
def test_the_terminal_is_told_where_a_banner_may_not_show(
    platform, passed_on, tmp_path, monkeypatch
):
    (tmp_path / "notify-send").touch(0o755)
    monkeypatch.setattr("os.environ", {"HOME": str(tmp_path), "PATH": str(tmp_path), "DISPLAY": ""})
    chosen, outer = settings.load(), Mock()
    monkeypatch.setattr(sys, "platform", platform)
    OuterAlerts(outer, chosen).send("1", "api", {"title": "Done", "body": ""})
    assert outer.notify.called == passed_on


def test_launchd_starts_us_with_a_usable_path(tmp_path):
    job = plistlib.loads((ROOT / "contrib/roostd.plist").read_bytes())
    (command := tmp_path / "a b/.local/bin/roostctl").parent.mkdir(parents=True)
    command.write_text(f'#!/bin/sh\necho "$*,${LOGIN_SHELLS},$PATH"\n')
    command.chmod(0o755)
    bare = {"HOME": str(tmp_path / "a b"), "PATH": "/usr/bin:/bin"} | job["EnvironmentVariables"]
    assert subprocess.check_output(job["ProgramArguments"], env=bare, text=True) == (
        f"session start,1,{command.parent}:/opt/homebrew/bin:/usr/local/bin:/usr/bin:/bin\n"
    )


def test_only_intel_macs_are_held_to_older_releases():
    wheels = runpy.run_path(str(ROOT / ".ci/wheels.py"))
    ours = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    intel, *others = (wheels["needed_on"](target, ours) for target in wheels["TARGETS"])
    assert [intel - other for other in others] == [{"cryptography<49", "bcrypt<5.1"}] * 2
