"""Which name a session gets, and what it is told."""

import shlex
from collections.abc import Callable, Mapping, Sequence, Set
from itertools import count

from msgspec import Struct

from roost_protocol.text import fold, one_line

MAX_OPENING_CHARS = 40
MAX_TASK_CHARS = 80
SEPARATOR = " · "


class Holding(Struct, omit_defaults=True):
    """A session's name. It is kept on the bench too, for when the session is resumed."""

    source: str
    session_id: str
    roster: str
    project: str
    name: str = ""
    tab_id: str = ""
    task: str = ""
    seen_at: float = 0.0
    benched: bool = True
    # The names that the agent was last told, and that its title was last given.
    told: str = ""
    titled: str = ""


def draft(
    members: Sequence[str],
    drafted_at: Mapping[str, float],
    taken: Set[str],
    resting_since: Mapping[str, float],
    break_tie: Callable[[Sequence[str]], str],
) -> tuple[str, str]:
    """The name, and the member that it is or copies. The keys and `taken` are folded names."""

    def earliest(names: Sequence[str], times: Mapping[str, float]) -> str:
        when = {name: times.get(fold(name), 0.0) for name in names}
        first = min(when.values())
        return break_tie([name for name in names if when[name] == first])

    if free := [member for member in members if fold(member) not in taken]:
        member = earliest(free, drafted_at)
        return member, member
    if resting := [member for member in members if fold(member) in resting_since]:
        member = earliest(resting, resting_since)
        return member, member
    for number in count(2):
        if free := [member for member in members if fold(f"{member} {number}") not in taken]:
            member = earliest(free, drafted_at)
            break
    return f"{member} {number}", member


def identity(holding: Holding) -> str:
    was = holding.told if holding.told != holding.name else ""
    return (
        f"Your name in this session is {holding.name}"
        + (f" (it is no longer {was}). " if was else ". ")
        + "The user tells their agents apart by name. Sign what you write outside this chat, such "
        f"as pull request descriptions and messages, as {holding.name}. If your task changes, run "
        f"`roost names task --session {shlex.quote(holding.session_id)} '<3 to 5 words>'`."
    )


def title(name: str, task: str) -> str:
    return f"{name}{SEPARATOR}{task}" if task else name


def name_in(title: str) -> str:
    return title.partition(SEPARATOR)[0]


def opening(prompt: str) -> str:
    """The start of a prompt, which stands in for the task until there is one."""
    return one_line(" ".join(prompt[: MAX_OPENING_CHARS * 20].split()), MAX_OPENING_CHARS)


def as_task(text: str) -> str:
    return one_line(" ".join(text.split()), MAX_TASK_CHARS)


def project_of(origin: str, folder: str) -> str:
    """The last two parts of the origin's path, else the main checkout's folder."""
    parts = [part for part in origin.replace(":", "/").split("/") if part]
    return ("/".join(parts[-2:]) or folder).lower().removesuffix(".git")
