"""Who and where the user is."""

import os
import pwd
import re
import socket
from collections.abc import Mapping, Sequence

SHELLS = ("sh", "dash", "bash", "zsh", "fish", "ksh", "mksh", "ash", "csh", "tcsh", "nu", "busybox")


def current_or_home() -> str:
    """A client may outlive the directory that it was started in."""
    try:
        return os.getcwd()
    except OSError:
        return os.path.expanduser("~")


def shell(env: Mapping[str, str]) -> str:
    try:
        listed = pwd.getpwuid(os.getuid()).pw_shell
    except KeyError:
        listed = ""
    return next((s for s in (env.get("SHELL"), listed) if s and os.access(s, os.X_OK)), "/bin/sh")


def is_interactive_shell(argv: Sequence[str]) -> bool:
    """Whether it is a shell with neither a script nor a `-c` command to run."""
    is_shell = bool(argv) and os.path.basename(argv[0]).lstrip("-") in SHELLS
    return is_shell and all(re.fullmatch(r"--[\w-]+|-[abd-zA-Z]+", word) for word in argv[1:])


def client_name() -> str:
    """What a host records as having asked for its hooks."""
    import getpass  # Slow, and rarely needed.

    try:
        return f"{getpass.getuser()}@{socket.gethostname()}"
    except (KeyError, OSError):
        return socket.gethostname()


# `roost env` sets it: an agent that has left its tab behind is to be listed all the same.
OPTED_IN = "ROOST_ANYWHERE"


def own_environ() -> bytes:
    """As `env -0` prints it."""
    return b"".join(b"%s=%s\0" % entry for entry in os.environb.items())
