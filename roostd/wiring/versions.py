"""Find out which versions of an agent are installed.

This runs the agent's program, which may write under HOME. Ask only about an agent that is
allowed, or that the user has asked to wire.
"""

import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
import zlib
from contextlib import suppress
from itertools import product
from pathlib import Path

import msgspec

from roost_protocol.paths import state_dir
from roostd.brands.base import Brand
from roostd.brands.tables import Version
from roostd.wiring import files
from roostd.wiring.login_path import login_path

TIMEOUT_SECONDS = 5.0
MAX_OUTPUT_BYTES = 4096
SLOW_SECONDS = 0.2
# A version manager's shim keeps its stat across upgrades, so a cached answer also expires.
CACHE_SECONDS = 3600

# A daemon started over ssh has a bare PATH. These are relative to HOME.
USER_PLACES = (
    ".npm-global/bin",
    ".bun/bin",
    ".volta/bin",
    ".local/share/pnpm",
    ".local/share/mise/shims",
    ".asdf/shims",
    ".nix-profile/bin",
    "bin",
)
SYSTEM_PLACES = ("/opt/homebrew/bin", "/usr/local/bin", "/home/linuxbrew/.linuxbrew/bin")


class _Cached(msgspec.Struct):
    stamp: str
    at: float
    version: Version


def installed_version(agent: Brand, home: Path, *, remember: bool = True) -> Version | None:
    """The version to wire for. None if none of the agent's programs is found, or answers in time.

    Every copy reads the same hooks, so it is the oldest, whose events they all know. A plugin
    suits only its own versions, so there it is the first that is found.
    """
    found = installed_versions(agent, home, remember=remember)
    return min(found if agent.hooks else found[:1], default=None)


def installed_versions(agent: Brand, home: Path, *, remember: bool = True) -> list[Version]:
    """Of each copy on our PATH, on the login shell's, and in the usual places."""
    if not agent.version_programs:
        return []
    places = _places(agent, home, login_path(home, remember=remember))
    programs: dict[str, Path] = {}
    for place, name in product(places, agent.version_programs):
        if program := shutil.which(name, path=place):
            programs.setdefault(os.path.realpath(program), Path(program))
    found = []
    for path in programs.values():
        with suppress(OSError):
            if version := _version_of(path, os.pathsep.join(places), remember):
                found.append(version)
    return found


def _places(agent: Brand, home: Path, login: list[str]) -> list[str]:
    nvm = Path(os.environ.get("NVM_DIR") or home / ".nvm")
    nodes = sorted(nvm.glob("versions/node/*/bin"), key=lambda at: _parse(at.parent.name) or ())
    folders = (".local/bin", *agent.program_dirs, *USER_PLACES)
    own = [*(home / folder for folder in folders), *reversed(nodes)]
    places = [*os.get_exec_path(), *login, *map(str, own), *SYSTEM_PLACES]
    # A relative entry would run whatever the current directory holds.
    return list(dict.fromkeys(filter(os.path.isabs, places)))


def _version_of(program: Path, search_path: str, remember: bool) -> Version | None:
    facts = program.stat()
    stamp = f"{files.real(program)} {facts.st_ino} {facts.st_size} {facts.st_ctime_ns}"
    cache = Path(state_dir(), "versions", f"{program.name}-{zlib.crc32(bytes(program)):08x}.json")
    old = None
    with suppress(files.Refused, msgspec.DecodeError):
        old = files.read(cache)
        cached = msgspec.json.decode(old or "", type=_Cached)
        if cached.stamp == stamp and 0 <= time.time() - cached.at < CACHE_SECONDS:
            return cached.version
    started = time.monotonic()
    version = _ask(program, search_path)
    if remember and version and time.monotonic() - started >= SLOW_SECONDS:
        with suppress(OSError, UnicodeError, files.Refused):
            new = msgspec.json.encode(_Cached(stamp, time.time(), version)).decode()
            files.make_private_dir(cache.parent)
            files.replace(cache, old, new, backup=False)
    return version


def _ask(program: Path, search_path: str) -> Version | None:
    # A file, not a pipe: a child that the program leaves behind would hold a pipe open.
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(
            [program, "--version"],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.DEVNULL,
            cwd="/",
            # An npm script needs the `node` that is installed beside it.
            env=os.environ | {"PATH": f"{program.parent}{os.pathsep}{search_path}"},
            start_new_session=True,
        )
        try:
            if process.wait(TIMEOUT_SECONDS) != 0:
                return None
        except subprocess.TimeoutExpired:
            return None
        finally:
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
        output.seek(0)
        return _parse(output.read(MAX_OUTPUT_BYTES).decode(errors="replace"))


def _parse(text: str) -> Version | None:
    found = re.search(r"(\d{1,9})\.(\d{1,9})\.(\d{1,9})", text)
    return tuple(map(int, found.groups())) if found else None
