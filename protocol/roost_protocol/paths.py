"""Where a daemon keeps its files. It uses os.path, since pathlib slows every command's start."""

import os
import sys
import zlib

# sun_path holds 104 bytes on macOS. This leaves room for the longest socket's name.
MAX_RUN_DIR_BYTES = 88
OWNER_LINK = "machine"


def machine_id() -> str:
    """Name this machine in a way that survives a reboot and a change of network."""
    try:
        with open("/etc/machine-id", "rb") as file:
            identity = file.read().strip()
    except OSError:
        identity = b""
    # A Mac's host name follows the network that it is on.
    fallback = b"mac" if sys.platform == "darwin" else os.fsencode(os.uname().nodename)
    return f"{zlib.crc32(identity or fallback):08x}"


def state_root() -> str:
    chosen = os.environ.get("ROOST_STATE_DIR")
    base = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
    return os.path.abspath(chosen or os.path.join(base, "roostd"))


def state_dir() -> str:
    """The state root belongs to the first machine that used it; others get a subdirectory."""
    root = state_root()
    try:
        owner = os.readlink(os.path.join(root, OWNER_LINK))
    except OSError:
        return root
    this = machine_id()
    return root if owner == this else os.path.join(root, "machines", this)


def run_dir() -> str:
    state = state_dir()
    run = os.path.join(state, "run")
    if len(os.fsencode(run)) <= MAX_RUN_DIR_BYTES:
        return run
    return f"/tmp/roostd-{os.getuid()}/{zlib.crc32(os.fsencode(state)):08x}"


def own_socket() -> str:
    """The socket of this state directory's daemon."""
    return os.path.join(run_dir(), "roost.sock")


def agent_link() -> str:
    """It points at the SSH_AUTH_SOCK of the newest client."""
    return os.path.join(run_dir(), "agent.sock")


def default_socket() -> str:
    """Inside a tab, the socket of the daemon that runs it."""
    return os.environ.get("ROOST_SOCKET") or own_socket()
