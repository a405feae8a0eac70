"""How the system's `ssh` is called, both to log in and to resolve the user's config."""

import os
import pwd
from pathlib import Path

from roost_remote.targets import SshTarget

# These override the user's settings: we run our own command, must hear why it failed, and keep
# the link when the user's own `ssh` holds a forwarded port.
OVERRIDES = (
    *("-T", "-o", "RemoteCommand=none", "-o", "LogLevel=ERROR"),
    *("-o", "ExitOnForwardFailure=no"),
)


def program() -> str:
    return os.environ.get("ROOST_SSH_BIN") or "ssh"


def user_config() -> Path:
    return Path.home() / ".ssh/config"


def other_home() -> Path | None:
    """What `ssh` takes ~ to be, if that is not HOME: it looks in the password file."""
    try:
        listed = Path(pwd.getpwuid(os.getuid()).pw_dir)
    except KeyError:
        return Path("/")
    return None if listed == Path.home() else listed


def destination(target: SshTarget) -> list[str]:
    user = ["-l", target.user] if target.user else []
    port = ["-p", str(target.port)] if target.port else []
    return [*user, *port, "--", target.host]
