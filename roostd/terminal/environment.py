"""What a tab's program finds in its environment."""

import os
import pwd
import sys
from collections.abc import Mapping

from roostd import __version__
from roostd.terminal.shell import RESOURCES_DIR

# Set by `client-bridge`, whose daemon lacks the PATH that the user's profile would give it.
LOGIN_SHELLS = "ROOST_LOGIN_SHELLS"

# What describes the terminal that the daemon happened to be started from.
INHERITED_NAMES = frozenset(
    {"TERMINFO", "COLUMNS", "LINES", "SHLVL", "OLDPWD", "_", "ROOST_TEST_MODE", LOGIN_SHELLS}
)


def tab_environment(
    base: Mapping[str, str], tab_id: str, cwd: str, socket: str, hook: str
) -> dict[str, str]:
    env = {name: value for name, value in base.items() if name not in INHERITED_NAMES}
    env.setdefault("ROOST_SHELL_INTEGRATION", "1")
    env.setdefault("ROOST_SHELL_FEATURES", "cwd,title,marks,prompt,ssh-env")
    return env | {
        "PWD": cwd,
        "ROOST_TAB_ID": tab_id,
        "ROOST_SOCKET": socket,
        "ROOST_AGENT_HOOK": hook,
        "ROOST_RESOURCES_DIR": str(RESOURCES_DIR),
        "TERM": "xterm-256color",
        "COLORTERM": "truecolor",
        "TERM_PROGRAM": "Roost",
        "TERM_PROGRAM_VERSION": __version__,
        "FORCE_HYPERLINK": "1",
    }


def default_shell(env: Mapping[str, str]) -> list[str]:
    try:
        listed = pwd.getpwuid(os.getuid()).pw_shell
    except KeyError:
        listed = ""
    shell = next((s for s in (env.get("SHELL"), listed) if s and os.access(s, os.X_OK)), "/bin/sh")
    return [shell, "-l"] if sys.platform == "darwin" or env.get(LOGIN_SHELLS) else [shell]
