"""Runs in a new worktree's tab: asks for consent, runs the set-up script, and becomes the agent.

The script is read once. Those bytes are shown, hashed, and run from a private copy, so a change to
the file in between has no effect. It runs as a file, since importing its package loads the daemon.
"""

import base64
import fcntl
import hashlib
import os
import signal
import subprocess
import sys
import tempfile
import termios
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, NoReturn

MAX_SCRIPT_BYTES = 64 * 1024
MAX_CONSENTS = 1000
MAX_MESSAGE_CHARS = 300
INTERRUPTED, CANNOT_RUN = 130, 127


class Job(NamedTuple):
    source: str
    script: str
    root: str
    main: str
    repository: str
    consents: str
    # The folder where the daemon finds, by tab, the script that is being asked about.
    asked: str
    due: str


def main() -> NoReturn:
    fields = len(Job._fields)
    job, command = Job(*sys.argv[1 : fields + 1]), sys.argv[fields + 1 :]
    env = _first_environment()
    _report(job, "idle")
    try:
        failure = _set_up_once(job, env)
        if failure and not _ask(job, f"The set-up script {failure}. Start the agent anyway?"):
            sys.exit(1)
    except (KeyboardInterrupt, EOFError):
        sys.exit(INTERRUPTED)
    _report(job, "clear")
    _become(command, env)


def _set_up_once(job: Job, env: dict[str, str]) -> str:
    """Return how it failed, if it did. Then the next spawn there tries again."""
    try:
        with open(job.due) as due:
            try:
                fcntl.flock(due, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                print("Another tab is setting up this worktree. Waiting for it.", flush=True)
                fcntl.flock(due, fcntl.LOCK_EX)
            if os.path.exists(job.due):
                if failure := _set_up(job, env):
                    return failure
                os.unlink(job.due)
    except OSError as error:
        if error.filename != job.due:
            return f"could not be run ({_visible(str(error))})"
    return ""


def _set_up(job: Job, env: dict[str, str]) -> str:
    with open(job.script, "rb") as file:
        script = file.read(MAX_SCRIPT_BYTES + 1)
    if len(script) > MAX_SCRIPT_BYTES:
        return f"was not run, since it has over {MAX_SCRIPT_BYTES:,} bytes"
    digest = hashlib.sha256(os.fsencode(job.repository) + b"\0" + script).hexdigest()
    consent = Path(job.consents, digest)
    if not (consent.exists() or _is_agreed(job, script)):
        print("The set-up script was skipped.", flush=True)
        return ""
    _remember(consent)
    print(f"Running {_visible(job.script)}", flush=True)
    status = _run(job, script, env)
    if status < 0:
        return f"was ended by signal {-status}"
    return f"failed with exit status {status}" if status else ""


def _is_agreed(job: Job, script: bytes) -> bool:
    text = script.decode(errors="backslashreplace").removesuffix("\n")
    lines = [_visible(line.expandtabs(4)) for line in text.split("\n")]
    print(f"{_visible(job.script)}:\n")
    for number, line in enumerate(lines, 1):
        print(f"{number:4} | {line}")
    print("\nIt would run as you. A yes holds for this repository until the script changes.")
    count = f"{len(lines)} line{'s' * (len(lines) != 1)}"
    copy = Path(job.asked, os.environ["ROOST_TAB_ID"])
    copy.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        copy.write_text("\n".join(lines), encoding="utf-8")
        return _ask(job, f"Run the set-up script of {_visible(Path(job.main).name)} ({count})?")
    finally:
        copy.unlink(missing_ok=True)


def _remember(consent: Path) -> None:
    consent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    consent.touch(mode=0o600)
    with suppress(OSError):
        for old in sorted(consent.parent.iterdir(), key=os.path.getmtime)[:-MAX_CONSENTS]:
            old.unlink()


def _run(job: Job, script: bytes, env: dict[str, str]) -> int:
    first = os.fsdecode(script.partition(b"\n")[0])
    interpreter = first[2:].strip().split(None, 1) if first.startswith("#!") else []
    env = env | {"PWD": job.root, "ROOST_WORKTREE": job.root, "ROOST_MAIN_CHECKOUT": job.main}
    modes = termios.tcgetattr(0)
    # Ctrl-C is for the script. A handler, unlike SIG_IGN, is not inherited.
    before = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        with tempfile.TemporaryDirectory(prefix="roost-") as folder:
            (copy := Path(folder, "setup")).write_bytes(script)
            return subprocess.call([*(interpreter or ["/bin/sh"]), copy], cwd=job.root, env=env)
    finally:
        signal.signal(signal.SIGINT, before)
        termios.tcsetattr(0, termios.TCSANOW, modes)


def _ask(job: Job, question: str) -> bool:
    """Keys from before the question are dropped, and a pasted answer, as a prompt is, is none."""
    answer = b""
    print("\x1b[?2004h")
    while answer not in (b"yes", b"no", b"n"):
        termios.tcflush(0, termios.TCIFLUSH)
        print(f"{question} (yes/no) ", end="", flush=True)
        _report(job, "blocked", question)
        if not (line := os.read(0, 4096)):
            raise EOFError
        answer = line.strip().lower()
    print("\x1b[?2004l", end="")
    _report(job, "idle")
    return answer == b"yes"


def _report(job: Job, state: str, message: str = "") -> None:
    encoded = base64.b64encode(message[:MAX_MESSAGE_CHARS].encode()).decode()
    asks = f":kind=auth:msg={encoded}" if message else ""
    print(f"\x1b]7501;state={state}:app={job.source}{asks}\x07", end="", flush=True)


def _visible(text: str) -> str:
    """Nothing is dropped, or a script could hide a part of itself."""
    return "".join(it if it.isprintable() else ascii(it)[1:-1] for it in text)


def _first_environment() -> dict[str, str]:
    """Python may have added a locale to its own."""
    with suppress(OSError):
        entries = os.fsdecode(Path("/proc/self/environ").read_bytes()).split("\0")
        return dict(it.partition("=")[::2] for it in entries if it.find("=") > 0)
    return dict(os.environ)


def _become(command: list[str], env: dict[str, str]) -> NoReturn:
    sys.path.append(str(Path(__file__).parents[3]))
    from roostd.terminal import shell

    command, env = shell.integrate(command, env)
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    # Into the scrollback, so that no question of ours is taken for one of the agent's.
    print("\n" * os.get_terminal_size().lines + "\x1b[H", end="", flush=True)
    try:
        os.execvpe(command[0], command, env)
    except OSError as error:
        print(f"cannot run {_visible(command[0])}: {error.strerror}")
        sys.exit(CANNOT_RUN)


if __name__ == "__main__":
    with suppress(AttributeError):
        sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    main()
