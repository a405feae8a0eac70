"""Runs on the host as `python -c`, with only the standard library: installs the zip on stdin."""

import io
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import Any

MAX_ERROR_CHARS = 400
CHECK = "import roostd.daemon.hosts.bridge, roostd.daemon.startup, roost_remote.builtin_ssh"
# A #! line can hold neither a space nor a long path, so sh starts Python.
LAUNCHER = """\
#!/bin/sh
'''exec' {python} "$0" "$@"
' '''
import sys
from {module} import {function}
sys.exit({function}())
"""


class Failed(Exception):
    pass


def run(argv: list[Any], failure: str) -> str:
    done = subprocess.run(
        argv, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace"
    )
    if done.returncode:
        said = " ".join((done.stderr or done.stdout).split())[-MAX_ERROR_CHARS:]
        raise Failed(f"{failure} (it said: {said})")
    return done.stdout.strip()


def fill(build: Path, plan: dict[str, Any], payload: bytes) -> None:
    python, needs_pip = build / "bin/python", bool(plan["requirements"])
    package = f"python3.{sys.version_info.minor}-venv"
    run(
        [sys.executable, "-I", "-m", "venv", *([] if needs_pip else ["--without-pip"]), build],
        f"{sys.executable} cannot make a venv; install its venv module ({package} on Debian)",
    )
    if needs_pip:
        # A host seldom has compilers, so an older wheel is better than the newest source.
        pip = [python, "-I", "-m", "pip", "install", "-q", "--no-input", "--prefer-binary"]
        run(
            [*pip, *plan["requirements"]],
            "pip could not fetch the dependencies; give it a package index that the host reaches",
        )
    where = "import sysconfig; print(sysconfig.get_path('purelib'))"
    site = run([python, "-I", "-c", where], "the new venv does not run")
    with zipfile.ZipFile(io.BytesIO(payload)) as archive:
        for entry in archive.infolist():
            path = archive.extract(entry, site)
            if entry.external_attr >> 16 & 0o100:
                os.chmod(path, 0o755)
    for name, entry_point in plan["commands"].items():
        module, _, function = entry_point.partition(":")
        script = build / "bin" / name
        quoted = shlex.quote(str(python))
        script.write_text(LAUNCHER.format(python=quoted, module=module, function=function))
        script.chmod(0o755)
    run([python, "-I", "-c", CHECK], plan["does_not_load"])


def link_commands(current: Path, names: list[str]) -> list[str]:
    """Returns notes for the user. We find roostd without these links, so none is fatal."""
    notes = []
    for name in names:
        link, ours = Path.home() / ".local/bin" / name, current / "bin" / name
        try:
            link.parent.mkdir(parents=True, exist_ok=True)
            if not (link.is_symlink() and link.readlink() == ours):
                link.symlink_to(ours)
        except OSError as error:
            notes.append(f"left {link} alone ({error.strerror}); the new one is {ours}")
    return notes


def install(plan: dict[str, Any], payload: bytes) -> dict[str, Any]:
    root = Path.home() / ".local/share/roostd"
    (root / "builds").mkdir(parents=True, exist_ok=True)
    # Always a new folder: a running daemon still imports from its own.
    build = Path(tempfile.mkdtemp(prefix=plan["version"] + "-", dir=root / "builds"))
    try:
        fill(build, plan, payload)
        (build / "next").symlink_to(build.relative_to(root))
        os.replace(build / "next", root / "current")
    except BaseException:
        shutil.rmtree(build, ignore_errors=True)
        raise
    return {"notes": link_commands(root / "current", list(plan["commands"]))}


def main() -> None:
    plan = json.loads(sys.argv[1])
    print(plan["ready"], end="", flush=True)
    payload = sys.stdin.buffer.read(plan["size"])
    try:
        outcome = install(plan, payload)
    except (Failed, OSError, zipfile.BadZipFile) as error:
        outcome = {"error": str(error)}
    print("\n" + json.dumps(outcome))


if __name__ == "__main__":
    main()
