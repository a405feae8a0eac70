"""The entry points. Only the module of the verb that is asked for gets imported."""

import argparse
import os
import sys
from collections.abc import Iterator, Mapping
from importlib import import_module
from typing import NoReturn

from roost_protocol import RoostError
from roost_protocol.client import to_json
from roost_protocol.text import plain
from roostd import __version__
from roostd.cli.verbs import VERBS, Failure, Invocation, usage_error

# For a verb's first word: the modules that declare it, and a line of help.
Command = tuple[str, str]


class _WithBrands(Mapping[str, Command]):
    """Adds the brands that have a verb of their own. Only a miss or a listing loads them."""

    def __init__(self, fixed: dict[str, Command]) -> None:
        self._fixed = fixed

    def __getitem__(self, word: str) -> Command:
        return self._fixed.get(word) or self._all()[word]

    def __iter__(self) -> Iterator[str]:
        return iter(self._all())

    def __len__(self) -> int:
        return len(self._all())

    def _all(self) -> dict[str, Command]:
        from roostd.brands.registry import with_own_verb

        words, at = list(self._fixed.items()), list(self._fixed).index("agent") + 1
        for brand in with_own_verb():
            words.insert(at, (brand.name, ("agents", f"add {brand.title}'s hooks")))
        return dict(words)


COMMANDS: dict[str, Mapping[str, Command]] = {
    "roost": {
        "ui": ("ui", "open the full-screen client"),
        "ls": ("listing", "list the tabs and what their agents are doing"),
        "inbox": ("inbox", "list what needs you: dialogs, failures and replies"),
        "why": ("status", "show the signals behind a tab's state"),
        "spawn": ("spawning", "start an agent in a new tab"),
        "close": ("closing", "close tabs, and end what runs in them"),
        "worktree": ("worktrees", "list, merge and remove the agents' git worktrees"),
        "send": ("driving", "give an agent a prompt"),
        "wait-done": ("driving", "wait for agents' turns to end"),
        "read": ("driving", "print an agent's reply"),
        "diff": ("diffs", "show what an agent has changed, in all or in one turn"),
        "put": ("files", "copy files to a tab's host, and print their paths there"),
        "answer": ("answering", "show an agent's dialog, or choose one of its options"),
        "next-blocked": ("driving", "name the tab that most needs you"),
        "search": ("history", "find replies of live and closed agents"),
        "resume": ("history", "reopen the session of an agent that has ended"),
        "forget": ("history", "erase the stored replies of an agent, or of all"),
        "names": ("names", "give each agent session a name from a roster"),
        "web": ("web", "serve a page for your phone, and pair devices with it"),
        "push": ("push", "send a test push to your phone"),
        "reminders": ("reminders", "see and reset the counts behind review reminders"),
        "peers": ("peers", "show which agents are working on the same files"),
        "mcp": ("peers", "serve the coordination tools to an agent, or register them"),
        "skill": ("skill", "print a skill that teaches an agent these commands"),
        "completion": ("completion", "print a shell completion script"),
        "state": ("status", "report any program's state from a script"),
        "attach": ("attach", "show one tab in this terminal"),
        "host": ("hosts", "add, connect and remove SSH hosts"),
        "ports": ("ports", "list the ports that the tabs listen on"),
        "forward": ("ports", "bring a host's port to this machine"),
        "install": ("install", "add the agents' hooks, after showing the changes"),
        "update": ("install", "the same as install"),
        "hooks": ("install", "print an agent's hooks, to paste by hand"),
        "wiring": ("wiring", "turn on or off the hooks that new tabs give agents"),
        "brand": ("brands", "see which screen rule matches a tab or a saved screen"),
        "env": ("env", "print what lets agents outside any tab be listed"),
        "doctor": ("doctor", "find out why a status is missing or wrong"),
    },
    "roostctl": _WithBrands(
        {
            "tab": ("tabs waiting", "open, list, type into, read and report on tabs"),
            "project": ("projects", "create, list, rename and delete projects"),
            "open": ("projects", "open a tab in a project, creating that if need be"),
            "notify": ("tabs", "raise a notification on a tab"),
            "set-title": ("tabs", "name a tab"),
            "wait": ("waiting", "wait for a tab's state or text"),
            "completion": ("completion", "print a shell completion script"),
            "events": ("wire", "print events as they happen"),
            "agent": ("agents", "add and remove the agents' hooks"),
            "doctor": ("doctor", "find out why a status is missing or wrong"),
            "agent-hook": ("agent_hook", "pass a hook's payload to the daemon"),
            "host": ("hosts", "add, connect and remove SSH hosts"),
            "session": ("session", "start, stop and check the daemon"),
            "identify": ("wire", "name the daemon and the ops that it serves"),
            "rpc": ("wire", "send any request of the wire protocol"),
            "schema": ("wire", "print the wire's JSON Schema"),
        }
    ),
}
ABOUT = {
    "roost": "Keep coding agents running in tabs, and see which one needs you.\n"
    "With no command, it opens the full-screen client.",
    "roostctl": "Script and administer a roostd daemon.",
}
EXIT_STATUS = {"usage": 2, "not-running": 3, "timeout": 4, "stalled": 4}
ONLY_HERE = ("skill", "ui", "install", "update", "hooks", "wiring", "state")
HELP_COLUMNS = 80
GLOBAL_VALUES = ("--socket", "--target", "--host")


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise usage_error(f"{message}; see `{self.prog} --help`")


def _formatter(prog: str) -> argparse.HelpFormatter:
    """Left to find the width itself, argparse imports shutil and three compression libraries."""
    return argparse.HelpFormatter(prog, width=HELP_COLUMNS)


def roost() -> int:
    return run("roost", sys.argv[1:])


def roostctl() -> int:
    return run("roostctl", sys.argv[1:])


def run(program: str, argv: list[str]) -> int:
    word, *arguments = _split_flags(argv)[1] or [""]
    if word.endswith("-hook"):
        if "--help" not in argv:
            from roostd.cli.agent_hook import forward

            return forward(word, arguments)  # Before parsing: exit status 2 would block the agent.
        argv = ["agent-hook", "--help"]
    try:
        return _dispatch(program, argv)
    except RoostError as error:
        if "--json" in _before_command(argv):
            line = to_json({"error": {"code": error.code, "message": error.message}})
        else:
            line = f"{program}: {error.code}: {plain(error.message)}"
        print(line, file=sys.stderr)
        if isinstance(error, Failure):
            return error.status
        # `roost` keeps 2 and up for what became of an agent.
        return EXIT_STATUS.get(error.code, 1) if program == "roostctl" else 1
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except OSError as error:
        print(f"{program}: failed: {plain(str(error))}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


def build_parser(program: str, name: str) -> Parser:
    run, options = VERBS[name]
    parser = Parser(
        prog=f"{program} {name}",
        description=run.__doc__,
        allow_abbrev=False,
        formatter_class=_formatter,
    )
    for flags, settings in options:
        parser.add_argument(*flags, **settings)
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument("--socket", metavar="PATH", help="the daemon's socket")
    parser.add_argument("--host", metavar="LABEL", help="run it on this connected host")
    if not any("--target" in flags for flags, _ in options):
        # Roost picks one of its servers with this. We have one.
        parser.add_argument("--target", dest="server", help=argparse.SUPPRESS)
    return parser


def verbs_of(program: str, word: str) -> list[str]:
    for module in COMMANDS[program][word][0].split():
        import_module(f"roostd.cli.{module}")
    return [name for name in VERBS if name.split()[0] == word]


def _dispatch(program: str, argv: list[str]) -> int:
    leading, rest = _split_flags(argv)
    if "--version" in leading or "-V" in leading:
        print(f"{program} {__version__}")
        return 0
    wants_help = "-h" in leading or "--help" in leading
    if rest[:1] == ["help"]:
        rest, leading, wants_help = rest[1:], ["--help"], True
    if not rest and (wants_help or program == "roostctl"):
        entries = {word: about for word, (_, about) in COMMANDS[program].items()}
        return _menu(program, ABOUT[program], entries, wants_help)
    word, *rest = rest or ["ui"]
    if word not in COMMANDS[program]:
        raise usage_error(f"there is no command {word!r}; see `{program} --help`")
    names = verbs_of(program, word)
    flags, after = _split_flags(rest)
    if after and f"{word} {after[0]}" in names:
        word, rest = f"{word} {after[0]}", flags + after[1:]
    elif word not in names:
        if after:
            raise usage_error(f"there is no command {after[0]!r}; see `{program} {word} --help`")
        entries = {name.split()[1]: _first_line(name) for name in names}
        asked = wants_help or "-h" in flags or "--help" in flags
        return _menu(f"{program} {word}", COMMANDS[program][word][1].capitalize(), entries, asked)
    args = build_parser(program, word).parse_args(leading + rest)
    # Every login runs `env`, and a brief one must not take the tabs' SSH agent away with it.
    invocation = Invocation(program, args, lends_agent=word != "env")
    if word in ONLY_HERE:
        invocation.refuse_host(f"`{word}` works on this machine only")
    try:
        return VERBS[word].run(invocation) or 0
    except RoostError as error:
        if invocation.host:
            from roostd.system.refusals import told_by

            error.message = told_by(invocation.host, error.message)
        if (
            error.code in ("unknown-op", "unknown-field")
            and word != "rpc"
            and "roost host" not in error.message
        ):
            fix = (
                f"roost host update {invocation.host}"
                if invocation.host
                else "roostctl session restart"
            )
            raise RoostError(
                error.code, f"{error.message}; that daemon is older: run `{fix}`"
            ) from None
        if error.code == "invalid-param" and word != "rpc":
            from roostd.cli.bounds import reword

            error.message = reword(error.message, word)
        raise
    finally:
        invocation.close()


def _split_flags(argv: list[str]) -> tuple[list[str], list[str]]:
    """Take the global flags off the front."""
    at = 0
    while at < len(argv) and argv[at].startswith("-") and argv[at] != "--":
        at += 2 if argv[at] in GLOBAL_VALUES else 1
    return argv[:at], argv[at:]


def _before_command(argv: list[str]) -> list[str]:
    return argv[: argv.index("--")] if "--" in argv else argv


def _first_line(name: str) -> str:
    return (VERBS[name].run.__doc__ or "").split("\n")[0]


def _menu(prog: str, about: str, entries: dict[str, str], asked: bool) -> int:
    width = max(map(len, entries))
    lines = "\n".join(f"  {word:{width}}  {line}" for word, line in entries.items())
    print(
        f"usage: {prog} COMMAND [--json] [--help]\n\n{about}\n\n{lines}",
        file=sys.stdout if asked else sys.stderr,
    )
    return 0 if asked else 2
