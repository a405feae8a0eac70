"""Reading a file that the user wants uploaded."""

import os
import stat
from typing import BinaryIO

from roost_protocol import RoostError
from roost_protocol.limits import MAX_FILE_BYTES
from roost_protocol.upload import check_size


def check(path: str) -> int:
    """Return its size, if it can be sent."""
    with _open(path) as file:
        return os.fstat(file.fileno()).st_size


def read(path: str) -> bytes:
    with _open(path) as file:
        try:
            data = file.read(MAX_FILE_BYTES + 1)
        except OSError as error:
            raise _unreadable(path, error) from None
    check_size(path, len(data))  # It may have grown.
    return data


def _open(path: str) -> BinaryIO:
    try:
        facts = os.stat(path)
        if stat.S_ISDIR(facts.st_mode):
            problem = f"{path} is a directory: name its files, or pack it with tar"
            raise RoostError("invalid-param", problem)
        if not stat.S_ISREG(facts.st_mode):
            raise RoostError("invalid-param", f"{path} is not a regular file: save it as one")
        check_size(path, facts.st_size)
        return open(path, "rb")
    except OSError as error:
        raise _unreadable(path, error) from None


def _unreadable(path: str, error: OSError) -> RoostError:
    code = "not-found" if isinstance(error, FileNotFoundError) else "failed"
    return RoostError(code, f"cannot read {path}: {error.strerror}")
