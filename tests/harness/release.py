"""An earlier release, built from git history and installed in a venv of its own."""

import fcntl
import json
import subprocess
import sys
import tempfile
import tomllib
from functools import cached_property
from pathlib import Path

import psutil
import pytest

from tests.harness.machine import REPOSITORY, TOOLS, program

NOT_IN_HISTORY = "this clone's history lacks the release"


def run(*argv, **options):
    done = subprocess.run(list(map(str, argv)), capture_output=True, **options)
    assert done.returncode == 0, (argv, done.stdout, done.stderr)
    return done.stdout


class Release:
    def __init__(self, version, commit):
        self.version = version
        self.venv = TOOLS / "releases" / f"{commit[:12]}-{sys.implementation.cache_tag}"
        self.scripts = self.venv / "bin"
        self.venv.parent.mkdir(parents=True, exist_ok=True)
        with (self.venv.parent / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not ((self.venv / "installed").exists() and (self.scripts / "python").exists()):
                self._build(commit)
                (self.venv / "installed").touch()

    def _build(self, commit):
        git = [program("git"), "-C", REPOSITORY]
        if subprocess.run([*git, "cat-file", "-e", commit], capture_output=True).returncode:
            pytest.skip(NOT_IN_HISTORY)
        with tempfile.TemporaryDirectory() as source:
            run("tar", "-x", "-C", source, input=run(*git, "archive", commit))
            project = tomllib.loads(Path(source, "pyproject.toml").read_text())["project"]
            pins = Path(source, "pins.txt")
            pins.write_text("\n".join(project["optional-dependencies"]["dev"]))
            run(sys.executable, "-I", "-m", "venv", "--clear", self.venv)
            run(self.scripts / "python", "-I", "-m", "pip", "install", "-c", pins, source)

    def runs_on(self, machine):
        """Whether the machine's daemon has loaded its libraries from this release's venv."""
        loaded = psutil.Process(machine.pid()).memory_maps()
        return any(Path(file.path).is_relative_to(self.venv.resolve()) for file in loaded)

    @cached_property
    def schema(self):
        return json.loads(run(self.scripts / "roostctl", "schema", env={}))

    def view(self, op, result):
        """An op's result, less the fields that have been added since this release."""
        return self._known(result, self.schema["ops"][op]["result"])

    def _known(self, value, shape):
        if "$ref" in shape:
            return self._known(value, self.schema["$defs"][shape["$ref"].rpartition("/")[2]])
        for choice in shape.get("anyOf", ()):
            value = self._known(value, choice)
        if isinstance(value, list) and isinstance(shape.get("items"), dict):
            return [self._known(item, shape["items"]) for item in value]
        if isinstance(value, dict) and "properties" in shape:
            fields = shape["properties"]
            return {key: self._known(value[key], fields[key]) for key in value if key in fields}
        return value
