"""The environment that the user's login shell ends up with, whatever its rc files do.

The shell writes its environment to a file, so what the rc files print does no harm. It has no
terminal, so nothing can attach to a session of the user's, and a `read` finds no input.

If it never comes to our command, it is run once more with snares. Its input then holds the
command, for a shell that has taken its place, and that shell is asked in its turn. `exec`, `exit`
and the multiplexers write down the environment as it was when the rc files left.
"""

import os
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from roost_protocol import RoostError
from roostd.system import user

LOGIN_SECONDS = 15.0
POLL_SECONDS = 0.01
MAX_ENVIRONMENT_BYTES = 2 * 1024 * 1024
MAX_SHELLS_IN_A_ROW = 3
# Each `read` in the rc files takes one.
COMMANDS_ON_INPUT = 16
SYSTEM_ENVIRONMENT = Path("/etc/environment")
# `env` prints it last, so a file that ends with it is whole.
END_MARK = "ROOST_ENVIRONMENT_ENDS=1"
MULTIPLEXERS = ("tmux", "screen", "zellij", "byobu")
# rc files start a multiplexer unless they are in one already.
IN_A_MULTIPLEXER = {"TERM": "screen", "TMUX": "/dev/null/none,0,0", "STY": "0.none", "ZELLIJ": "0"}
# What a login has before any rc file runs. Our other variables may be from rc files since edited.
BEFORE_RC_FILES = re.compile(
    r"HOME|USER|LOGNAME|SHELL|PATH|MAIL|LANG|LANGUAGE|LC_\w+|TZ|TMPDIR|KRB5CCNAME"
    r"|SSH_(CLIENT|CONNECTION|AUTH_SOCK)|XDG_(RUNTIME_DIR|SESSION_\w+)|DBUS_SESSION_BUS_ADDRESS"
    r"|ROOST_(STATE_DIR|SHELL_\w+)"
)


class Login(NamedTuple):
    env: dict[str, str]
    # Why it may lack something, if it may.
    doubt: str = ""


def parse_environ(block: bytes) -> dict[str, str]:
    """Read what `env -0` prints."""
    entries = (os.fsdecode(entry).partition("=") for entry in block.split(b"\0"))
    return {name: value for name, equals, value in entries if name and equals}


def capture(ours: Mapping[str, str], seconds: float = LOGIN_SECONDS) -> Login:
    """Blocks for at most `seconds`. An error never quotes the shell, which may print secrets."""
    shell = user.shell(ours)
    # A daemon that ssh started has what sshd and PAM set, which no rc file would set again.
    is_fresh = "ROOST_LOGIN_SHELLS" in ours
    env = {name: it for name, it in ours.items() if is_fresh or BEFORE_RC_FILES.fullmatch(name)}
    env = _system_variables() | env | {"SHELL": shell}
    try:
        with tempfile.TemporaryDirectory(prefix="roostd-login-") as folder:
            # The dash makes any shell a login shell. tcsh takes `-l` only as its sole flag.
            return _Probe(Path(folder), seconds).ask(shell, [f"-{Path(shell).name}"], env)
    except OSError as error:
        raise RoostError("failed", f"cannot run {shell}: {error.strerror}") from None


def _system_variables() -> dict[str, str]:
    with suppress(OSError):
        text = os.fsdecode(SYSTEM_ENVIRONMENT.read_bytes())
        return {name: value.strip("\"'") for name, value in re.findall(r"(?m)^(\w+)=(.*)$", text)}
    return {}


class _Probe:
    def __init__(self, folder: Path, seconds: float) -> None:
        self._folder, self._seconds = folder, seconds
        self._deadline = time.monotonic() + seconds
        self._doubt = ""

    def ask(self, shell: str, argv: list[str], env: dict[str, str]) -> Login:
        for _ in range(MAX_SHELLS_IN_A_ROW):
            argv = [*argv, "-i", "-c", self._dump("finished")]
            with self._running(shell, argv, env) as process:
                if found := self._wait(process, "finished"):
                    return Login(found, self._doubt)
            with self._running(shell, argv, env | self._snares(env), feed=True) as process:
                handed_on = self._wait(process, "handed-on")
                successor = _bare_shell(process.pid) if handed_on else None
            if not (handed_on and successor):
                break
            (shell, argv), env = successor, _without_snares(handed_on, env, self._folder)
        name = Path(shell).name
        if left := handed_on or self._take("left"):
            doubt = f"the rc files of {name} leave it early, so what they set later is missing"
            return Login(_without_snares(left, env, self._folder), doubt)
        if time.monotonic() >= self._deadline:
            raise RoostError("failed", f"the rc files of {name} ran for over {self._seconds:g} s")
        raise RoostError("failed", f"the rc files of {name} end it before it can run a command")

    def _dump(self, name: str, redirect: str = ">") -> str:
        """Every shell reads this alike."""
        return f"/usr/bin/env -0 {END_MARK} {redirect} {shlex.quote(str(self._folder / name))}"

    def _take(self, name: str) -> dict[str, str] | None:
        path, end = self._folder / name, f"{END_MARK}\0".encode()
        with suppress(FileNotFoundError), path.open("rb") as file:
            if (block := file.read(MAX_ENVIRONMENT_BYTES)).endswith(end):
                path.unlink()
                found = parse_environ(block.removesuffix(end)).items()
                return {name: value for name, value in found if name not in IN_A_MULTIPLEXER}
        return None

    @contextmanager
    def _running(
        self, shell: str, argv: list[str], env: dict[str, str], *, feed: bool = False
    ) -> Iterator["subprocess.Popen[bytes]"]:
        with subprocess.Popen(
            argv,
            bufsize=0,
            executable=shell,
            stdin=subprocess.PIPE if feed else subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd=home if os.path.isdir(home := env.get("HOME", "")) else "/",
            env=env | IN_A_MULTIPLEXER,
            start_new_session=True,
        ) as process:
            try:
                if process.stdin:
                    with suppress(BrokenPipeError):
                        line = os.fsencode(f" {self._dump('handed-on')}\n")
                        process.stdin.write(line * COMMANDS_ON_INPUT)
                yield process
            finally:
                if process.poll() is None:
                    # What a shell that finished has started, such as a key agent, is of use.
                    if feed or time.monotonic() >= self._deadline:
                        _end_commands(process.pid)
                    process.kill()

    def _wait(self, process: "subprocess.Popen[bytes]", name: str) -> dict[str, str] | None:
        patience = self._seconds / 3
        give_up_on_command = time.monotonic() + patience
        while True:
            ended, now = process.poll() is not None, time.monotonic()
            if (found := self._take(name)) or ended or now >= self._deadline:
                return found
            if now >= give_up_on_command:
                give_up_on_command = now + patience / 4
                if stuck := _end_commands(process.pid):
                    self._doubt = f"{stuck} hung in the rc files and was ended"
                elif not _is_shell(process.pid):
                    return None  # They have become a program that will never run our command.
            time.sleep(POLL_SECONDS)

    def _snares(self, env: Mapping[str, str]) -> dict[str, str]:
        note, path = self._dump("left", ">|"), env.get("PATH", os.defpath)
        for name in MULTIPLEXERS:
            if shutil.which(name, path=path):
                (self._folder / name).write_text(f"#!/bin/sh\n{note}\nexit 1\n")
                (self._folder / name).chmod(0o700)
        bodies = {name: f'{{ {note}; builtin {name} "$@"; }}' for name in ("exec", "exit")}
        own = f"ZDOTDIR={shlex.quote(env['ZDOTDIR'])}" if "ZDOTDIR" in env else "unset ZDOTDIR"
        zsh = [own, *(f"function {name} {body}" for name, body in bodies.items())]
        (self._folder / ".zshenv").write_text(
            "\n".join([*zsh, 'source "${ZDOTDIR:-$HOME}/.zshenv"'])
        )
        return {f"BASH_FUNC_{name}%%": f"() {body}" for name, body in bodies.items()} | {
            "PATH": f"{self._folder}{os.pathsep}{path}",
            "ZDOTDIR": str(self._folder),
        }


def _without_snares(env: dict[str, str], before: Mapping[str, str], folder: Path) -> dict[str, str]:
    ours = str(folder)
    path = os.pathsep.join(it for it in env.get("PATH", "").split(os.pathsep) if it != ours)
    kept = {name: value for name, value in env.items() if ours not in value}
    replaced = {name: before[name] for name in env.keys() - kept.keys() if name in before}
    return replaced | kept | {"PATH": path}


def _is_shell(pid: int) -> bool:
    with suppress(psutil.Error, IndexError):
        return Path(psutil.Process(pid).cmdline()[0]).name.lstrip("-") in user.SHELLS
    return False


def _bare_shell(pid: int) -> tuple[str, list[str]] | None:
    """The program and arguments of the shell that is reading our commands."""
    with suppress(psutil.Error):
        root = psutil.Process(pid)
        for process in (root, *root.children(recursive=True)):
            if user.is_interactive_shell(argv := process.cmdline()):
                is_login = argv[0].startswith("-") or not {"-l", "--login"}.isdisjoint(argv)
                return process.exe(), ["-" * is_login + Path(argv[0]).name.lstrip("-")]
    return None


def _end_commands(pid: int) -> str:
    """End what the shell has started, so that it goes on. Return the name of the newest."""
    name = ""
    with suppress(psutil.Error):
        for child in psutil.Process(pid).children(recursive=True):
            with suppress(psutil.Error):
                name = child.name()
                child.send_signal(signal.SIGKILL)
    return name
