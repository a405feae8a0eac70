"""See that a host has a roostd that we can use, and offer to install this build if not."""

import json
import platform
import re
import shlex
import sys
from pathlib import Path

import msgspec
import trio

from roost_protocol.text import one_line
from roost_remote import bundle
from roost_remote.failures import MAX_REASON_CHARS, Cause, LinkFailure
from roost_remote.host_shell import DONE, LOOKED_IN, PRINT_DONE, STEP_SECONDS, HostShell, Installed
from roost_remote.transport import Login

# The first version with `client-bridge --mux`.
MIN_VERSION = (0, 1, 0)
MIN_PYTHON = (3, 11)
INSTALL_SECONDS = 600
CHUNK_BYTES = 128 * 1024
READY = "@roostd send"
DOES_NOT_LOAD = "the installed packages do not load"

PYTHON_NAMES = ("python3", *(f"python3.{minor}" for minor in range(MIN_PYTHON[1], 20)))
PYTHON_FOLDERS = (
    "/usr/bin",
    "/usr/local/bin",
    "/opt/homebrew/bin",
    "/home/linuxbrew/.linuxbrew/bin",
    '"$HOME"/.local/bin',
    '"$HOME"/.nix-profile/bin',
    '"$HOME"/.pyenv/versions/*/bin',
    '"$HOME"/.local/share/uv/python/*/bin',
    '"$HOME"/mini*3/bin',
)
# Two Pythons that print the same can share compiled packages. See `_our_platform`.
PROBE = (
    f"import sys, platform; sys.version_info >= {MIN_PYTHON} or sys.exit(); "
    "print('\\n@roostd python', '-'.join([sys.platform, platform.machine(), "
    "platform.libc_ver()[0], sys.implementation.cache_tag + sys.abiflags]), sys.executable)"
)


class _Outcome(msgspec.Struct):
    error: str | None = None
    notes: list[str] = []


def _our_platform() -> str:
    python = f"{sys.implementation.cache_tag}{sys.abiflags}"
    return "-".join([sys.platform, platform.machine(), platform.libc_ver()[0], python])


def _is_too_old(version: str) -> bool:
    numbers = [int(number) for number in re.findall(r"[0-9]{1,9}", version)]
    return (*numbers, 0, 0)[:3] < MIN_VERSION


async def ensure_roostd(shell: HostShell, label: str, login: Login) -> Installed:
    found = await shell.find_roostd()
    if not login.reinstall:
        if found and not _is_too_old(found.version):
            return found
        await _get_consent(found, label, login)
    await _install(shell, login)
    if (found := await shell.find_roostd()) is None:
        raise _failed("it does not run from ~/.local/share/roostd; is that mounted noexec?")
    return found


async def _get_consent(found: Installed | None, label: str, login: Login) -> None:
    if found:
        problem = one_line(f"roostd {found.version} at {found.path} is too old", MAX_REASON_CHARS)
    else:
        problem = "roostd is not installed"
    question = f"On {label}, {problem}. Install {bundle.version()} in ~/.local/share/roostd there?"
    if login.ask is None or await login.ask("install", question) != "yes":
        raise LinkFailure(
            Cause.NOT_INSTALLED,
            f"{problem}{'' if found else f' there (looked in {LOOKED_IN})'}; run "
            f"`roost host connect {shlex.quote(label)} --yes` to install this build",
        )


def _failed(why: str) -> LinkFailure:
    return LinkFailure(Cause.NOT_INSTALLED, f"cannot install roostd there: {why}")


async def _find_pythons(shell: HostShell) -> dict[str, str]:
    """The first suitable Python of each platform."""
    output = await shell.run(
        f"for n in {' '.join(PYTHON_NAMES)}; do\n"
        f'for p in "$(command -v $n)" {" ".join(f"{folder}/$n" for folder in PYTHON_FOLDERS)}; do\n'
        f'[ -x "$p" ] && "$p" -I -c {shlex.quote(PROBE)}; done; done'
    )
    pythons: dict[str, str] = {}
    for its_platform, path in re.findall(r"^@roostd python (\S+) (.+)$", output, re.M):
        pythons.setdefault(its_platform, path)
    return pythons


async def _install(shell: HostShell, login: Login) -> None:
    if not (pythons := await _find_pythons(shell)):
        needed = ".".join(map(str, MIN_PYTHON))
        raise _failed(
            f"it has no Python {needed} or later; install one there (such as `apt install python3 "
            f"python3-venv`, `dnf install python{needed}` or `brew install python`) and try again"
        )
    twin, outcome = pythons.get(_our_platform()), None
    if twin and (dependencies := await trio.to_thread.run_sync(bundle.dependency_files)):
        outcome = await _send_build(shell, login, twin, dependencies)
    # Our copies may need a newer libc than the host has.
    if outcome is None or (outcome.error or "").startswith(DOES_NOT_LOAD):
        login.progress("our dependencies do not suit the host, so pip will fetch them there")
        outcome = await _send_build(shell, login, twin or next(iter(pythons.values())), {})
    if outcome.error:
        raise _failed(outcome.error)
    for note in outcome.notes[: len(bundle.commands())]:
        login.progress(one_line(note, MAX_REASON_CHARS))


async def _send_build(
    shell: HostShell, login: Login, python: str, dependencies: bundle.Files
) -> _Outcome:
    payload = await trio.to_thread.run_sync(bundle.pack, dependencies, abandon_on_cancel=True)
    plan = {
        "version": bundle.version(),
        "commands": bundle.commands(),
        "requirements": [] if dependencies else bundle.requirements(),
        "size": len(payload),
        "ready": READY + DONE.decode(),
        "does_not_load": DOES_NOT_LOAD,
    }
    progress = f"installing roostd {plan['version']} ({len(payload) / 1e6:.1f} MB) with {python}"
    login.progress(one_line(progress, MAX_REASON_CHARS))
    source = Path(__file__).with_name("host_setup.py").read_text()
    command = shlex.join([python, "-I", "-c", source, json.dumps(plan)])
    await shell.send(f"{command} 2>&1; {PRINT_DONE}\n".encode())
    output = await shell.read_until(DONE, STEP_SECONDS)
    if output.endswith(READY):  # Only now is it Python that reads, and not sh.
        for start in range(0, len(payload), CHUNK_BYTES):
            await shell.send(payload[start : start + CHUNK_BYTES])
        output = await shell.read_until(DONE, INSTALL_SECONDS)
    last_line = output.strip().rpartition("\n")[2]
    try:
        return msgspec.json.decode(last_line, type=_Outcome)
    except msgspec.DecodeError:
        return _Outcome(f"{python} stopped: {last_line}")
