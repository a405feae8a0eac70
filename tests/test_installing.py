import os
import subprocess
import sys

import pytest

from tests.harness.machine import REPOSITORY, program


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_runs(machine, tmp_path, source):
    def run(*argv):
        subprocess.run(list(map(str, argv)), check=True, capture_output=True, cwd=tmp_path)

    program("git")
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    scripts = tmp_path / "venv/bin"
    package = f"git+{REPOSITORY.as_uri()}"
    if source == "wheel":
        run(scripts / "pip", "wheel", "--no-deps", REPOSITORY)
        (package,) = tmp_path.glob("*.whl")
    run(scripts / "pip", "install", "--no-compile", package)

    machine.env["PATH"] = f"{scripts}{os.pathsep}/usr/bin:/bin"
    assert machine.home.name in machine.run("roost", "ls").stdout
    machine.wait_tab("1", shell_state="at_prompt")
    machine.hook("1", "SessionStart")
    machine.wait_tab("1", hook_active=True)
