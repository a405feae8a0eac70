"""Finds a path's repository from the files in `.git`: an agent is waiting, so git is never run."""

import os
import time
from functools import lru_cache
from typing import NamedTuple

from roost_protocol.limits import MAX_NAME_CHARS, MAX_PATH_CHARS
from roost_protocol.text import one_line

CACHE_SECONDS = 5
MAX_CACHED_DIRECTORIES = 512


class Checkout(NamedTuple):
    root: str
    # The git directory that all of its worktrees share.
    repository: str
    branch: str


NO_CHECKOUT = Checkout("", "", "")


def checkout_of(path: str) -> Checkout:
    return _search(os.path.realpath(path), int(time.monotonic() / CACHE_SECONDS))


@lru_cache(MAX_CACHED_DIRECTORIES)
def _search(path: str, period: int) -> Checkout:
    """`period` is there to make cached answers lapse."""
    while True:
        git = os.path.join(path, ".git")
        if (pointer := _first_line(git)).startswith("gitdir: "):
            git = os.path.join(path, pointer.removeprefix("gitdir: "))
        if head := _first_line(os.path.join(git, "HEAD")):
            common = os.path.join(git, _first_line(os.path.join(git, "commondir")))
            branch = head.partition("ref: refs/heads/")[2]
            return Checkout(path, os.path.realpath(common), one_line(branch, MAX_NAME_CHARS))
        if path == "/":
            return NO_CHECKOUT
        path = os.path.dirname(path)


def _first_line(path: str) -> str:
    if not os.path.isfile(path):  # Opening a FIFO would hang the daemon.
        return ""
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.readline(MAX_PATH_CHARS).strip().replace("\0", "")
    except OSError:
        return ""
