"""Shell completion. The scripts only ask the command itself, so they never go out of date."""

import re
from contextlib import suppress

from roost_protocol import Client, RoostError
from roost_protocol.mirror import Mirror
from roostd.cli.main import COMMANDS, verbs_of
from roostd.cli.verbs import VERBS, Invocation, option, verb

ANSWER_SECONDS = 1
SCRIPTS = {
    "bash": """_roost() {
    local line=${COMP_LINE:0:COMP_POINT} word
    word=${line##* }
    mapfile -t COMPREPLY < <("$1" completion --line "$line" 2>/dev/null)
    # bash takes a colon to start a new word.
    [[ $word != *:* ]] || COMPREPLY=("${COMPREPLY[@]#"${word%:*}:"}")
}
complete -o default -F _roost roost roostctl""",
    "zsh": """_roost() {
    local -a found
    found=(${(f)"$($words[1] completion --line "${words[1,CURRENT]}" 2>/dev/null)"})
    compadd -a found || _files
}
compdef _roost roost roostctl""",
    "fish": """for name in roost roostctl
    complete -c $name -f -a "($name completion --line (commandline -cp) 2>/dev/null)"
end""",
}


@verb(
    "completion",
    option("shell", nargs="?", choices=SCRIPTS, default="bash"),
    option("--line", help="complete this command line"),
)
def completion(run: Invocation) -> None:
    """Print a completion script, as for `eval "$(roost completion bash)"`."""
    if run.args.line is None:
        print(SCRIPTS[run.args.shell])
        return
    *before, partial = run.args.line.split(" ")
    words = [word for word in before if word][1:]
    found = [word for word in _candidates(run, words, partial) if word.startswith(partial)]
    run.show(found, "\n".join(found))


def _candidates(run: Invocation, words: list[str], partial: str) -> list[str]:
    last = words[-1] if words else ""
    if last == "--host":
        return _from_daemon(run, hosts=True)
    while words[:1] and words[0].startswith("-"):
        words = words[1 if words[0] == "--json" else 2 :]
    if not words or words[0] not in COMMANDS[run.program]:
        return [] if words else list(COMMANDS[run.program])
    names = verbs_of(run.program, words[0])
    name = next((name for name in (" ".join(words[:2]), words[0]) if name in names), None)
    if name is None:
        return [name.split()[1] for name in names]
    options = VERBS[name].options
    flags = [flag for option in options for flag in option.flags if flag.startswith("--")]
    if partial.startswith("-"):
        return [*flags, "--json", "--host", "--help"]
    valued = [o for o in options if last in o.flags and o.settings.get("action") != "store_true"]
    for wanted in valued or [o for o in options if not o.flags[0].startswith("-")][:1]:
        if wanted.flags[0] in ("tab", "tabs", "--tab") or wanted.settings.get("metavar") == "HOST":
            return _from_daemon(run, hosts=wanted.settings.get("metavar") == "HOST")
        return list(wanted.settings.get("choices", ()))
    return []


def _from_daemon(run: Invocation, *, hosts: bool) -> list[str]:
    with suppress(RoostError), Client(run.socket, timeout=ANSWER_SECONDS) as client:
        fleet = Mirror(client.call("fleet.list"))
        titles = [tab["title"] for tab in fleet.tabs.values() if tab["user_titled"]]
        words = list(fleet.machines)[1:] if hosts else [*fleet.tabs, *titles]
        # The shell inserts these unquoted, and a host may have chosen them.
        return [word for word in words if re.fullmatch(r"[\w.:@/+-]+", word)]
    return []
