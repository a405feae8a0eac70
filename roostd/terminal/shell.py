"""Start bash and zsh so that they report prompts, commands and their directory.

No rc file is edited. Each shell is pointed at a script of ours, which undoes the pointing, runs
the user's own start-up files and then adds its hooks. fish 4 reports all this unasked.
"""

import os
import secrets
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path

RESOURCES_DIR = Path(__file__).resolve().with_name("shell_files")

# The scripts do each of these unless ROOST_SHELL_FEATURES lists it as `no-NAME`.
FEATURES = ("cwd", "title", "marks", "prompt", "ssh-env")

# The shell signs its reports of command lines with this, and does not pass it on.
KEY_VARIABLE = "_ROOST_KEY"

_INTERACTIVE_ARGUMENTS = frozenset({"-l", "--login", "-i"})


def integrate(argv: list[str], env: dict[str, str]) -> tuple[list[str], dict[str, str]]:
    """Return the command and environment to start in place of these, which are left untouched."""
    if not argv or not _INTERACTIVE_ARGUMENTS.issuperset(argv[1:]) or not _is_wanted(env):
        return argv, env
    match os.path.basename(argv[0]):
        case "bash" if _bash_can_be_integrated(argv[0], env):
            return _bash(argv, _with_key(env))
        case "zsh":
            return argv, _redirect(_with_key(env), "ZDOTDIR", str(RESOURCES_DIR / "zsh"))
    return argv, env


def without_integration(env: Mapping[str, str]) -> dict[str, str]:
    """An integrated shell's environment, once our script has put it back."""
    own = dict(env)
    if KEY_VARIABLE in own:
        name = "ENV" if "_ROOST_SCRIPT" in own else "ZDOTDIR"
        own.pop(name, None)
        if (saved := own.get(f"_ROOST_USER_{name}")) is not None:
            own[name] = saved
        if "_ROOST_SET_HISTFILE" in own:
            own.pop("HISTFILE", None)
    return {name: value for name, value in own.items() if not name.startswith("_ROOST_")}


def features_on(env: Mapping[str, str]) -> list[str]:
    listed = env.get("ROOST_SHELL_FEATURES", "").replace(" ", "").split(",")
    return [name for name in FEATURES if f"no-{name}" not in listed]


def _with_key(env: dict[str, str]) -> dict[str, str]:
    return {**env, KEY_VARIABLE: secrets.token_hex(16)}


def _is_wanted(env: dict[str, str]) -> bool:
    return env.get("ROOST_SHELL_INTEGRATION") != "0" and bool(features_on(env))


def _bash_can_be_integrated(program: str, env: dict[str, str]) -> bool:
    # A user who asks for POSIX mode must keep it, and our script turns it off.
    if "POSIXLY_CORRECT" in env or "posix" in env.get("SHELLOPTS", "").split(":"):
        return False
    # Apple's bash 3.2 has no PS0, and does not read ENV under --posix.
    return sys.platform != "darwin" or shutil.which(program, path=env.get("PATH")) != "/bin/bash"


def _bash(argv: list[str], env: dict[str, str]) -> tuple[list[str], dict[str, str]]:
    # --rcfile is ignored by a login shell. In POSIX mode any interactive bash reads ENV and
    # nothing else. It expands the value first, so the path goes in a variable of its own.
    env = _redirect(env, "ENV", "${_ROOST_SCRIPT}")
    env["_ROOST_SCRIPT"] = str(RESOURCES_DIR / "integration.bash")
    if "HISTFILE" not in env:
        # POSIX mode would choose ~/.sh_history.
        env["HISTFILE"] = os.path.join(env.get("HOME") or Path.home(), ".bash_history")
        env["_ROOST_SET_HISTFILE"] = "1"
    return [argv[0], "--posix", *argv[1:]], env


def _redirect(env: dict[str, str], name: str, value: str) -> dict[str, str]:
    """Set a variable, and keep the user's value where our script will look for it."""
    saved = {f"_ROOST_USER_{name}": env[name]} if name in env else {}
    return {**env, **saved, name: value}
