"""`tab.running`: what closing a tab would end, from the process table."""

import os
from collections.abc import Iterator

from roost_protocol.ops.tabs import Running, TabRunning
from roost_protocol.text import one_line
from roostd.daemon.feature import Context, LiveTab, handler
from roostd.system.user import is_interactive_shell
from roostd.terminal import processes

MAX_PROGRAMS = 8
MAX_COMMAND_CHARS = 60


class Inspector:
    def __init__(self, context: Context) -> None:
        self._live = context.terminals.live

    @handler
    def running(self, params: TabRunning) -> Running:
        live = self._live(params.tab_id)
        programs = list(dict.fromkeys(map(_spelled, _commands(live))))[:MAX_PROGRAMS]
        cwd, actual = live.tab.wire.cwd, live.tab.child and processes.cwd_of(live.tab.child.pid)
        # The shell's own spelling keeps its symbolic links, but some shells never say.
        return Running(programs, actual if actual and actual != os.path.realpath(cwd) else cwd)


def _commands(live: LiveTab) -> Iterator[list[str]]:
    if (child := live.tab.child) is None:
        return
    foreground = live.pump.foreground()
    jobs = processes.jobs_of(child.pid) if live.tab.runs_shell else {}
    if not live.shell_has_terminal():
        # A pipeline's first program may have ended, and the group keeps its number.
        leader = jobs.pop(foreground, foreground)
        yield processes.command_of(leader) or processes.command_of(child.pid)
    elif live.tab.wire.shell_state == "foreground_process":
        yield []  # A loop, or a builtin such as `read`.
    for pid in jobs.values():
        # A prompt's own helpers are idle forks of the shell.
        under = processes.commands_under(pid, ())
        yield from [it for it in under if not is_interactive_shell(it)][:1]


def _spelled(command: list[str]) -> str:
    words = [os.path.basename(word) if word.startswith("/") else word for word in command[:2]]
    return one_line(" ".join(words + command[2:]), MAX_COMMAND_CHARS) or "a command"


def install(context: Context) -> None:
    context.serve(Inspector(context))
