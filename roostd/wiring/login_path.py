"""The PATH of the user's login shell, without running slow rc files at every start."""

import os
import time
from contextlib import suppress
from pathlib import Path

import msgspec

from roost_protocol import RoostError
from roost_protocol.paths import state_dir
from roostd.system import login_shell, user
from roostd.wiring import files

TIMEOUT_SECONDS = 6.0
SLOW_SECONDS = 0.2
# An answer also expires, since rc files read others that we do not know of.
SLOW_ANSWER_SECONDS = 3600
QUICK_ANSWER_SECONDS = 2
RC_FILES = (
    *(".profile", ".bash_profile", ".bash_login", ".bashrc", ".login", ".cshrc", ".tcshrc"),
    *(".zshenv", ".zprofile", ".zshrc", ".zlogin", ".config/zsh/.zshrc"),
    *(".config/fish/config.fish", ".config/fish/conf.d", ".config/fish/fish_variables"),
    "/etc/profile",
    "/etc/profile.d",
)


class _Answer(msgspec.Struct):
    stamp: str
    at: float
    seconds: float
    folders: list[str]

    def holds(self, stamp: str) -> bool:
        return self.stamp == stamp and 0 <= time.time() - self.at < self.seconds


_latest: dict[Path, _Answer] = {}


def login_path(home: Path, *, remember: bool = True) -> list[str]:
    """Empty if the shell will not say."""
    stamp, cache, old = _stamp(home), Path(state_dir(), "versions", "login-path.json"), None
    if home in _latest and _latest[home].holds(stamp):
        return _latest[home].folders
    with suppress(OSError, files.Refused, msgspec.DecodeError):
        old = files.read(cache)
        if (saved := msgspec.json.decode(old or "", type=_Answer)).holds(stamp):
            return saved.folders
    started, folders = time.monotonic(), []
    with suppress(RoostError):
        login = login_shell.capture(os.environ | {"HOME": str(home)}, TIMEOUT_SECONDS)
        folders = os.get_exec_path(login.env)
    slow = time.monotonic() - started >= SLOW_SECONDS
    seconds = SLOW_ANSWER_SECONDS if slow else QUICK_ANSWER_SECONDS
    answer = _latest[home] = _Answer(stamp, time.time(), seconds, folders)
    if remember and slow:
        with suppress(OSError, UnicodeError, files.Refused):
            files.make_private_dir(cache.parent)
            files.replace(cache, old, msgspec.json.encode(answer).decode(), backup=False)
    return folders


def _stamp(home: Path) -> str:
    parts = [user.shell(os.environ)]
    for name in RC_FILES:
        with suppress(OSError):
            facts = (home / name).stat()
            parts.append(f"{name} {facts.st_ino} {facts.st_size} {facts.st_ctime_ns}")
    return " ".join(parts)
