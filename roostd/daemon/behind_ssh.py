"""Notices a tab that has logged in elsewhere, from where no hook reaches us, and gives the fix."""

import re
import shlex
from contextlib import suppress
from itertools import count

import trio

from roost_protocol import RoostError
from roost_protocol.ref import LOCAL
from roost_protocol.shapes import BehindSsh, Host
from roost_protocol.text import one_line
from roost_remote.logins import RunningLogin, read_login
from roost_remote.resolve import resolve
from roost_remote.targets import SshTarget, parse_target
from roostd.daemon.hosts.fleet import Fleet
from roostd.daemon.tabs.live_tab import LiveTab
from roostd.terminal import processes

RESOLVE_SECONDS = 2
MAX_ADVICE_CHARS = 2000
# These run ssh to carry their own data.
CARRIERS = ("git", "rsync", "scp", "sftp", "sshfs", "hg", "svn")


async def behind_ssh(live: LiveTab | None, fleet: Fleet) -> BehindSsh | None:
    if live is None or live.shell_has_terminal():
        return None
    if (agent := live.agent) and agent.present and agent.process:
        return None  # It runs here, and any ssh is a tool of its.
    commands = await trio.to_thread.run_sync(
        processes.commands_under, live.pump.foreground(), CARRIERS
    )
    if (login := next(filter(None, map(read_login, commands)), None)) is None:
        return None
    hosts = [link.host for link in fleet.links.values()]
    target = one_line(str(login.target), MAX_ADVICE_CHARS)
    command: str | None
    if known := await _host_for(login, hosts):
        label = known.label
        command = shlex.join(["roostctl", "--host", label, "tab", "open"])
        fix = f"it is the host {label}: run the agent in a tab there, from `{command}`"
    else:
        label, (command, fix) = None, _how_to_add(login, hosts)
    problem = (
        f"it runs {login.program} to {target}, and hooks there cannot reach this daemon, "
        "so an agent that has only hooks is invisible"
    )
    return BehindSsh(target, problem, one_line(fix, MAX_ADVICE_CHARS), command, label)


def _how_to_add(login: RunningLogin, hosts: list[Host]) -> tuple[str | None, str]:
    try:
        parse_target(target := str(login.target))
    except RoostError:
        target = ""
    if not (target and target.isprintable()):
        return None, "give it an alias in ~/.ssh/config, and run `roost host add LABEL ALIAS`"
    command = shlex.join(["roost", "host", "add", _label(login.target.host, hosts), target])
    needed = [f"`{line}`" for line in login.settings]
    needed += [f"what {login.config} says of it"] * bool(login.config)
    first = f"put {', '.join(needed)} under `Host {login.target.host}` in ~/.ssh/config, then "
    return command, f"{first * bool(needed)}run `{command}`, and run the agent in a tab there"


def _label(name: str, hosts: list[Host]) -> str:
    is_address = ":" in name or name.replace(".", "").isdecimal()
    stem = "host-" + re.sub(r"\W+", "-", name).strip("-") if is_address else name.partition(".")[0]
    taken = {LOCAL, *(host.label.casefold() for host in hosts)}
    labels = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
    return next(label for label in labels if label.casefold() not in taken)


async def _host_for(login: RunningLogin, hosts: list[Host]) -> Host | None:
    """The saved host with the same account, by any alias."""
    if any(line.lower().startswith("hostname ") for line in login.settings):
        return None  # Its destination does not say where it leads.
    saved = [(host, it) for host in hosts if isinstance(it := parse_target(host.target), SshTarget)]
    if same := next((host for host, target in saved if target == login.target), None):
        return same
    with trio.move_on_after(RESOLVE_SECONDS), suppress(OSError, ValueError):
        wanted = saved and not login.config and (await resolve(login.target)).account
        for host, target in saved if wanted else ():
            if (await resolve(target)).account == wanted:
                return host
    return None
