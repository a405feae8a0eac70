"""Reads and writes the little shell syntax that bash, zsh, fish and dash share. Pure."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

_BARE = re.compile(r"[\w.:/@+,][\w.:/@+,=-]*|-[\w=-]*")
_PIECE = r"""'[^']*'|"(?:\\.|[^"\\])*"|\\.|\$\([^()]*\)|`[^`]*`|[^\s'"\\;&|<>()`]"""
_TOKEN = re.compile(rf"((?:{_PIECE})+)|(&&|\|\||\S|\n)", re.DOTALL)
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=")
_VARIABLE = re.compile(r"\$(\w+)|\$\{(\w+)\}")
_SEPARATORS = ("&&", "||", ";", "\n", "(", ")")
_PREFIXES = ("command", "exec", "and", "or")
# These start no agent, and what they do to the next command shows in its directory or variables.
_BYSTANDERS = frozenset(
    {"cd", "pushd", "popd", "export", "set", "unset", "alias"}
    | {"clear", "echo", "printf", "true", "sleep", "mkdir", "git", "ls", "pwd", "exit"}
)


@dataclass
class Call:
    """One simple command. A word is None if only the shell knows what it became."""

    words: list[str | None] = field(default_factory=list)
    assigned: list[str] = field(default_factory=list)
    # The names in a leading `env -u NAME`, which is how a resume leaves a variable out.
    unset: list[str] = field(default_factory=list)
    skips_aliases: bool = False
    # It shares its line with a pipe, a redirection or a command that might start an agent too.
    is_entangled: bool = False


def read(line: str, env: Mapping[str, str], programs: Iterable[str]) -> Call | None:
    """The command in the line that started the agent."""
    calls, is_entangled = [Call()], False
    for word, operator in _TOKEN.findall(line.replace("\\\n", "")):
        call = calls[-1]
        if operator:
            is_entangled |= operator not in _SEPARATORS
            calls.append(Call())
        elif word.startswith("#"):
            is_entangled |= "\n" in line
            break
        elif not call.words and (assignment := _ASSIGNMENT.match(word)):
            call.assigned.append(assignment[1])
        elif not call.words and word in _PREFIXES:
            call.skips_aliases |= word == "command"
        else:
            call.words.append(_expand(word, env))
    calls = [_without_env(call) for call in calls]
    calls = [call for call in calls if call.words and not _is_bystander(call)]
    if not calls:
        return None
    named = (it for it in calls if (it.words[0] or "").rpartition("/")[2] in programs)
    call = next(named, calls[0])
    call.is_entangled = is_entangled or len(calls) > 1
    return call


def _is_bystander(call: Call) -> bool:
    is_query = all(it and it.startswith("-") for it in call.words[1:])
    return call.words[0] in _BYSTANDERS or (call.words[0] in ("ulimit", "umask") and is_query)


def _without_env(call: Call) -> Call:
    words, unset, assigned = call.words[1:], [], []
    if call.words[:2] != ["env", "-u"]:
        return call
    while len(words) > 2 and words[0] == "-u" and (name := words[1]):
        unset.append(name)
        del words[:2]
    while len(words) > 1 and (assignment := _ASSIGNMENT.match(words[0] or "")):
        assigned.append(assignment[1])
        del words[0]
    if (words[0] or "-").startswith("-"):
        return call
    return Call(words, call.assigned + assigned, unset, skips_aliases=True)


def _expand(word: str, env: Mapping[str, str]) -> str | None:
    home, text = "", ""
    if word == "~" or word.startswith("~/"):
        home, word = env.get("HOME", "~"), word[1:]
    for piece in re.findall(rf"\$\w+|\$\{{\w+\}}|{_PIECE}", word, re.DOTALL):
        if piece[0] == "'":
            text += piece[1:-1]
        elif piece[0] == "\\":
            text += piece[1:]
        else:
            inner = piece[1:-1] if piece[0] == '"' else piece
            names = [bare or braced for bare, braced in _VARIABLE.findall(inner)]
            if re.search(r"[$`]", _VARIABLE.sub("", inner)) or not set(names) <= set(env):
                return None
            inner = re.sub(r'\\(["\\])', r"\1", inner)
            text += _VARIABLE.sub(lambda it: env[it[1] or it[2]], inner)
    return home + text


def quote(word: str) -> str:
    """A backslash has no spelling that all four shells share, so the word must have none."""
    return word if _BARE.fullmatch(word) else "'" + word.replace("'", "'\"'\"'") + "'"
