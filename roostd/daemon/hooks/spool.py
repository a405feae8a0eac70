"""The directory that hooks write their payloads to, and the script that does it."""

import logging
import os
import shlex
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from roostd.brands import BRANDS, Brand
from roostd.system import limits, state_files

log = logging.getLogger(__name__)

HOOK_FILES = Path(__file__).with_name("hook_files")
# A file still unfinished after this long belongs to a hook that was killed.
TORN_SECONDS = 5.0
# Past this age a hook has given up waiting, and its pid may be another process's.
LIVE_SECONDS = 1.0
VITAL_MOMENTS = ("start", "prompt", "dialog", "stop", "failure", "interrupt", "end")
NO_TAB = "0"
# How the script begins a file's name when the queue is empty. No hook came before such a one.
FIRST_NUMBER = "1000000001."
# A hook does not know its seat, so all seats' tool hooks wait for an answer if one's must.
SEATS = "seats"
# Each sets a process's `name` and `parent`. The first starts no program.
LOOK_IN_PROC = """look_at() {
    read -r line <"/proc/$1/stat" || return
    name=${line#*'('} parent=${line##*') '? }
    name=${name%')'*} parent=${parent%% *}
}"""
LOOK_WITH_PS = """look_at() {
    line=$(/bin/ps -o ppid= -o comm= -p "$1") || return
    line=${line#"${line%%[0-9]*}"}
    parent=${line%% *} name=${line#* }
    name=${name##*/}
    name=${name#-}
}"""


class Spooled(Struct, frozen=True):
    path: str
    pid: int
    fresh: bool
    agent_pid: int
    tab_id: str
    agent: str
    argument: str
    payload: bytes
    # $TMUX_PANE and $TMUX, which may be only inherited.
    pane: str = ""
    tmux: str = ""

    @property
    def asker(self) -> str:
        """The name by which its script asks whether a tool hook is to wait for an answer."""
        return SEATS if self.pane or self.tab_id == NO_TAB else self.tab_id


class Spool:
    def __init__(self, state_dir: Path, run_dir: Path, socket: Path) -> None:
        self.folder = state_dir / "spool"
        self._queue, self._ask = f"{self.folder}/queue", self.folder / "ask"
        # Called when hooks must be left unread for lack of a descriptor.
        self.on_starved: Callable[[], None] = lambda: None
        self.script = run_dir / "agent-hook"
        self._ask_py = (HOOK_FILES / "ask.py").read_bytes()
        self._template = self._script_template(socket)
        self._keeper_pid = os.getpid()
        self.bell = os.open(os.devnull, os.O_RDONLY)
        self.make()

    def keep_while(self, keeper_pid: int) -> None:
        """Hooks from outside any tab are spooled only while this process runs."""
        self._keeper_pid = keeper_pid

    def make(self) -> None:
        """Make whatever is missing. `bell` keeps its number."""
        for folder in (self.folder, Path(self._queue), self._ask):
            state_files.private_dir(folder)
        try:
            state_files.replace_file(self.folder / "ask.py", self._ask_py, 0o700)
            text = self._template.replace("@VITAL@", "\n".join(map(_vital_case, BRANDS.values())))
            text = text.replace("@KEEPER@", str(self._keeper_pid))
            state_files.replace_file(self.script, os.fsencode(text), 0o700)
        except OSError as error:
            log.warning("cannot write the hook script: %s", error)
        if not (bell := self.folder / "bell").is_fifo():
            bell.unlink(missing_ok=True)
            os.mkfifo(bell, 0o600)
        with open(os.open(bell, os.O_RDWR | os.O_NONBLOCK), "rb") as fifo:
            os.dup2(fifo.fileno(), self.bell, inheritable=False)

    def unread(self) -> Iterator[Spooled]:
        """The finished files, in order. The caller removes each with `done`."""
        with suppress(BlockingIOError):
            os.read(self.bell, 65536)
        try:
            yield from self._finished_files()
        except OSError as error:
            if limits.is_out_of_descriptors(error):
                self.on_starved()  # Else it has been deleted, and will be made again.

    def _finished_files(self) -> Iterator[Spooled]:
        if not (names := os.listdir(self._queue)):
            return
        # A listing can miss a file yet see a later one. A second has all up to the first's last.
        if not (last := max(names)).startswith(FIRST_NUMBER):
            names = [name for name in os.listdir(self._queue) if name <= last]
        for name in sorted(names):
            if entry := self._read(f"{self._queue}/{name}"):
                yield entry

    def done(self, path: str) -> None:
        with suppress(OSError):
            os.unlink(path)

    def overflowed(self) -> bool:
        """Whether a hook has found the spool full since this was last asked."""
        try:
            os.unlink(f"{self.folder}/lost")
        except OSError:
            return False
        return True

    def answer_tool_hooks(self, tab_ids: set[str]) -> None:
        """Make these tabs' tool hooks, and no others, wait for an answer."""
        with suppress(OSError):
            for tab_id in tab_ids.symmetric_difference(os.listdir(self._ask)):
                if tab_id in tab_ids:
                    (self._ask / tab_id).touch(0o600)
                else:
                    (self._ask / tab_id).unlink()

    def _read(self, path: str) -> Spooled | None:
        try:
            fd = os.open(path, os.O_RDONLY)
            try:
                facts = os.fstat(fd)
                age = time.time() - facts.st_mtime
                content = os.read(fd, min(facts.st_size, 2 * limits.MAX_HOOK_PAYLOAD_BYTES))
            finally:
                os.close(fd)
        except OSError as error:
            if limits.is_out_of_descriptors(error):
                raise  # Going on to the next file would break their order.
            return None
        if not content.endswith(b"\0"):
            if abs(age) > TORN_SECONDS:
                self.done(path)
            return None
        header, _, payload = content[:-1].partition(b"\n")
        match os.fsdecode(header).split(maxsplit=6):
            case [pid, hint, tab_id, agent, argument, *tmux] if (
                pid.isdecimal() and hint.isdecimal()
            ):
                argument = "" if argument == "-" else argument
                fresh = age < LIVE_SECONDS
                return Spooled(
                    path, int(pid), fresh, int(hint), tab_id, agent, argument, payload, *tmux
                )
        self.done(path)
        return None

    def _script_template(self, socket: Path) -> str:
        values = {
            "SPOOL": self.folder,
            "SOCKET": socket,
            "SEATS": SEATS,
            # Not the virtual environment's link: an upgrade may replace that for a moment.
            "PYTHON": os.path.realpath(sys.executable),
            "MAX_BYTES": limits.MAX_HOOK_PAYLOAD_BYTES,
            "NEARLY_MAX_BYTES": limits.MAX_HOOK_PAYLOAD_BYTES - 1024,
            "MAX_HOOKS": limits.MAX_SPOOLED_HOOKS,
            "MAX_VITAL_HOOKS": limits.MAX_SPOOLED_VITAL_HOOKS,
            "MAX_TOOL_HOOKS": limits.MAX_SPOOLED_TOOL_HOOKS,
        }
        text = (HOOK_FILES / "agent-hook.sh").read_text()
        for name, value in values.items():
            text = text.replace(f"@{name}@", shlex.quote(str(value)))
        return text.replace("@PARENT@", LOOK_IN_PROC if sys.platform == "linux" else LOOK_WITH_PS)


def _vital_case(brand: Brand) -> str:
    """The branch of the script that knows this brand's vital events, by words in their payloads."""
    words = [
        word
        for name, event in brand.payload.events.items()
        for word, moment in {name: event.moment, **event.cases}.items()
        if moment in VITAL_MOMENTS
    ]
    patterns = " | ".join(f"*{shlex.quote(word + chr(34))}*" for word in words) or "''"
    return f"    {shlex.quote(brand.name)}) case $1 in {patterns}) return 0 ;; esac ;;"
