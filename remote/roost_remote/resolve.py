"""Have `ssh -G` say what the user's config means for a host and for its jump hosts."""

import getpass
import hashlib
import os
import re
import shutil
import socket
from importlib import import_module
from pathlib import Path
from subprocess import DEVNULL

import trio

from roost_remote import ssh_command
from roost_remote.ssh_settings import Settings
from roost_remote.targets import SshTarget
from roost_remote.transport import CONNECT_SECONDS, REMOTE_COMMAND

MAX_HOPS = 9
# `ssh -G` expands the tokens of other settings itself.
LEFT_WITH_TOKENS = ("identityfile", "certificatefile", "proxycommand", "proxyjump")


async def resolve_hops(target: SshTarget, auth_sock: str | None) -> list[Settings]:
    """Each host to log in to, `target` last. A ValueError says what is wrong with the config."""
    hops = [await resolve(target, auth_sock)]
    # As for ssh, only the first of a list of jump hosts may have jump hosts of its own.
    while jumps := hops[0].jumps():
        if len(hops) + len(jumps) > MAX_HOPS:
            raise ValueError(f"ProxyJump goes round in a loop at {jumps[0].host}")
        hops[:0] = [await resolve(jump, auth_sock) for jump in jumps]
    return hops


async def resolve(target: SshTarget, auth_sock: str | None = None) -> Settings:
    if not shutil.which(ssh_command.program()):
        return await trio.to_thread.run_sync(_read_without_ssh, target, abandon_on_cancel=True)
    lines: dict[str, list[str]] = {}
    for line in (await _ask_ssh(target, auth_sock)).splitlines():
        keyword, _, value = line.partition(" ")
        lines.setdefault(keyword.lower(), []).append(value)
    settings = Settings(target, lines)
    for keyword in lines.keys() & LEFT_WITH_TOKENS:
        # A command's variables are left to the shell that runs it.
        in_file = keyword.endswith("file")
        lines[keyword] = [_expand(value, settings, variables=in_file) for value in lines[keyword]]
    if (other := ssh_command.other_home()) and (files := settings.text("userknownhostsfile")):
        theirs = rf"(?<!\S){re.escape(str(other / '.ssh'))}/"
        lines["userknownhostsfile"] = [re.sub(theirs, "~/.ssh/", files)]
    return settings


def _read_without_ssh(target: SshTarget) -> Settings:
    settings: Settings = import_module("roost_remote.builtin_config").read_settings(target)
    return settings


async def _ask_ssh(target: SshTarget, auth_sock: str | None) -> str:
    argv = [ssh_command.program(), "-G", *ssh_command.OVERRIDES]
    if ssh_command.other_home():
        config = ssh_command.user_config()
        argv += ["-F", str(config) if config.exists() else os.devnull]
    argv += [*ssh_command.destination(target), REMOTE_COMMAND]
    env = os.environ | ({"SSH_AUTH_SOCK": auth_sock} if auth_sock else {})
    try:
        with trio.fail_after(CONNECT_SECONDS):  # `Match exec` may run anything.
            done = await trio.run_process(
                argv, stdin=DEVNULL, capture_stdout=True, capture_stderr=True, check=False, env=env
            )
    except trio.TooSlowError:
        raise TimeoutError(f"`ssh -G` did not end in {CONNECT_SECONDS} s") from None
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip()
        raise ValueError("; ".join(said.splitlines()) or f"`ssh -G` exited {done.returncode}")
    return os.fsdecode(done.stdout)


def _expand(value: str, settings: Settings, *, variables: bool) -> str:
    """See TOKENS in ssh_config(5)."""
    here, user = socket.gethostname(), settings.text("user")
    jump = settings.text("proxyjump")
    connection = f"{here}{settings.hostname}{settings.port}{user}"
    tokens = {
        "%": "%",
        "C": hashlib.sha1(os.fsencode(connection), usedforsecurity=False).hexdigest(),
        "d": str(Path.home()),
        "h": settings.hostname,
        "i": str(os.getuid()),
        "j": jump,
        "k": settings.text("hostkeyalias", settings.target.host),
        "L": here.partition(".")[0],
        "l": here,
        "n": settings.target.host,
        "p": str(settings.port),
        "r": user,
        "u": getpass.getuser(),
    }

    def replace(found: re.Match[str]) -> str:
        if found[1]:
            return tokens.get(found[1], found[0])
        return os.environ.get(found[2], found[0]) if variables else found[0]

    return re.sub(r"%(.)|\$\{(\w+)\}", replace, value)
