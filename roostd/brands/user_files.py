"""Reads the user's folder of manifests. Nothing here raises."""

import os
import stat
from pathlib import Path
from typing import NamedTuple

from roostd.system import config

MAX_FILES = 200
MAX_FILE_BYTES = 128 * 1024
# The second is what an editor that hides extensions makes of the first.
SUFFIXES = (".toml", ".toml.txt")

# Each file's bytes, or why they could not be read.
Contents = dict[Path, bytes | str]


class Problem(NamedTuple):
    path: Path
    # 0 if it is with the file as a whole.
    line: int
    cause: str
    effect: str = "the file is ignored"

    def __str__(self) -> str:
        place = f"{self.path}, line {self.line}" if self.line else self.path
        return f"{place}: {self.cause} ({self.effect})"


def paths() -> list[Path]:
    """The folder, and the files that count in it."""
    folder = config.agents_dir()
    try:
        return [folder, *_files(folder)[:MAX_FILES]]
    except OSError:
        return [folder]


def read() -> Contents:
    folder = config.agents_dir()
    try:
        files = _files(folder)
    except OSError as error:
        return {folder: _why(folder, error)} if os.path.lexists(folder) else {}
    contents: Contents = {path: _read_file(path) for path in files[:MAX_FILES]}
    for path in files[MAX_FILES : MAX_FILES + 1]:
        contents[path] = f"it and the files after it are past the limit of {MAX_FILES}"
    return contents


def _files(folder: Path) -> list[Path]:
    """Hidden files are editors' locks and drafts."""
    names = (name for name in os.listdir(folder) if name.lower().endswith(SUFFIXES))
    return [folder / name for name in sorted(names) if not name.startswith(".")]


def _read_file(path: Path) -> bytes | str:
    try:
        if not stat.S_ISREG(path.stat().st_mode):  # A FIFO would hang every command.
            return "it is not a regular file"
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        return _why(path, error)
    return data if len(data) <= MAX_FILE_BYTES else f"it is larger than {MAX_FILE_BYTES} bytes"


def _why(path: Path, error: OSError) -> str:
    if isinstance(error, FileNotFoundError) and os.path.islink(path):
        return f"it is a link to {os.path.realpath(path)}, which does not exist"
    return f"it cannot be read: {error.strerror}"
