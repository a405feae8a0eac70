"""Where a client is, for one that may outlive the directory it was started in."""

import os


def current_or_home() -> str:
    try:
        return os.getcwd()
    except OSError:
        return os.path.expanduser("~")
