"""Where a running `ssh` or `mosh` has logged in, read from its command line. Pure."""

import getopt
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePath
from urllib.parse import unquote, urlsplit

from roost_remote.targets import SshTarget

SSH_FLAGS = "1246AaCfGgKkMNnqsTtVvXxYyB:b:c:D:E:e:F:I:i:J:L:l:m:O:o:P:p:Q:R:S:W:w:"
# With any of these it runs no shell there.
NO_SESSION = {"-f", "-G", "-N", "-O", "-Q", "-s", "-V", "-W"}
KEYWORD_OF = {"-l": "User", "-p": "Port", "-i": "IdentityFile", "-J": "ProxyJump"}
KEYWORD_OF |= {"-b": "BindAddress", "-B": "BindInterface", "-I": "PKCS11Provider"}
KEYWORD_OF |= {"-c": "Ciphers", "-m": "MACs", "-S": "ControlPath"}
# What it takes to get there. Other settings shape only the session, and may hold secrets.
_REACHES = re.compile(
    r"host.*|identit.*|proxy.*|bind.*|certificatefile|.*knownhostsfile|.*authentications?"
    r"|.*algorithms|pkcs11provider|ciphers|macs|controlpath|addressfamily",
    re.IGNORECASE,
)
_SETTING = re.compile(r"\s*(\w+)[\s=]+(.*?)\s*", re.DOTALL)
MOSH_VALUED = {"-p", "--port", "--client", "--server", "--predict", "--family", "--bind-server"}
MOSH_VALUED |= {"--experimental-remote-ip"}


@dataclass(frozen=True)
class RunningLogin:
    program: str
    target: SshTarget
    # Lines of ssh_config for the options that a target cannot carry.
    settings: tuple[str, ...] = ()
    # The file given with -F.
    config: str = ""


def read_login(command: Sequence[str]) -> RunningLogin | None:
    program = PurePath(command[0]).name if command else ""
    with suppress(getopt.GetoptError, ValueError, IndexError):
        if program in ("ssh", "slogin"):
            return _read("ssh", list(command[1:]))
        if program == "mosh-client" and command[1].startswith("-# "):
            return _read("mosh", _ssh_arguments(command[1][3:].removesuffix("|").split()))
    return None


def _read(program: str, arguments: list[str]) -> RunningLogin | None:
    """As for ssh, options may follow the destination, and the first user or port wins."""
    options, (destination, *rest) = getopt.getopt(arguments, SSH_FLAGS)
    if destination.startswith("ssh://"):
        url = urlsplit(destination)
        user, host, port = unquote(url.username or ""), url.hostname or "", str(url.port or "")
    else:
        (user, _, host), port = destination.rpartition("@"), ""
    options += [("-l", user), ("-p", port)]
    if "--" not in arguments[: len(arguments) - len(rest)]:
        options += getopt.getopt(rest, SSH_FLAGS)[0]
    if not host or NO_SESSION & {flag for flag, _ in options}:
        return None
    settings = [setting for flag, value in options if value and (setting := _setting(flag, value))]
    first = {keyword.lower(): value for keyword, value in reversed(settings)}
    user, port = first.get("user", "").strip('"'), first.get("port", "").strip('"')
    return RunningLogin(
        program,
        SshTarget(host.strip("[]"), user or None, int(port) if port else None),
        tuple(f"{keyword} {value}" for keyword, value in settings if _REACHES.fullmatch(keyword)),
        dict(options).get("-F", ""),
    )


def _setting(flag: str, value: str) -> tuple[str, str] | None:
    if flag in KEYWORD_OF:
        return KEYWORD_OF[flag], f'"{value}"' if " " in value else value
    found = _SETTING.fullmatch(value) if flag == "-o" else None
    return (found[1], found[2]) if found else None


def _ssh_arguments(words: list[str]) -> list[str]:
    """mosh shows its arguments with the quotes gone, so only ssh's grammar ends `--ssh`'s value."""
    options: list[tuple[str, str]] = []
    while (word := words.pop(0)).startswith("-"):
        if word.partition("=")[0] == "--ssh":
            del words[: word == "--ssh"]  # The program.
            end = next((at for at, it in enumerate(words) if it.startswith("--")), len(words))
            options, rest = getopt.getopt(words[:end], SSH_FLAGS)
            words[:end] = rest
        elif word in MOSH_VALUED:
            del words[:1]
    return [*(part for option in options for part in option if part), "--", word]
