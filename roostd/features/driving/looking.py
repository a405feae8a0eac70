"""What stands in the way of typing into a tab."""

from time import monotonic

from roostd.brands import BRANDS
from roostd.core.agent import Agent, State
from roostd.daemon.feature import LiveTab
from roostd.features.driving import rules
from roostd.terminal import environment
from roostd.terminal.screen import BRACKETED_PASTE

# An agent that never says it is ready is taken to be, once its screen has stood still this long.
STILL_SECONDS = 1.0
AGENT_PROGRAMS = {program for brand in BRANDS.values() for program in brand.programs}


def note_keys(live: LiveTab, data: bytes) -> None:
    """Keys for a dialog, or for the shell, leave nothing in an agent's input box."""
    tab, agent = live.tab, live.agent
    if tab.wire.agent_lifecycle != "waiting" and rules.could_be_draft(data):
        outlasts_ctrl_z = tab.has_draft and agent and agent.job and agent.state is not State.ENDED
        tab.has_draft = bool(outlasts_ctrl_z) or not live.shell_has_terminal()


def present_agent(live: LiveTab) -> Agent | None:
    return agent if (agent := live.agent) and agent.present else None


def may_be_starting(live: LiveTab) -> bool:
    """Some agents report nothing until their first prompt."""
    command = live.foreground_command()
    if environment.is_interactive_shell(command):
        return False
    return rules.runs_one_of(command, AGENT_PROGRAMS) or (live.tab.spawned and not live.agent)


class Lookout:
    def __init__(self, live: LiveTab) -> None:
        self._live = live
        self._screen, self._screen_since = "", 0.0

    def obstacle(self, *, when_idle: bool) -> str | None:
        live, agent = self._live, present_agent(self._live)
        if live.a_shell_reads() or (self._is_gone(agent) if agent else not may_be_starting(live)):
            return "no-agent"
        said = agent.terminal.state if agent else None
        if said == "clear":
            return "starting"  # It is leaving, or only pausing: that shows in a moment.
        if agent and agent.state is State.WAITING:
            return "blocked"
        if agent and (when_idle or not agent.held) and "working" in (agent.state, said):
            return "working"
        if live.tab.has_draft:
            return "draft"
        if agent and (said in ("idle", "done", "error") or agent.session.last_turn):
            return None
        if not self._is_still():
            return "starting"
        if rules.looks_like_dialog(self._screen):
            return "blocked"
        return None if agent or live.pump.screen.mode(BRACKETED_PASTE) else "starting"

    def _is_gone(self, agent: Agent) -> bool:
        """An agent behind `ssh` has no process to watch, and says nothing when it is killed."""
        if agent.process or agent.terminal.state is None:
            return False
        screen = self._live.pump.screen
        column, row, _, _ = screen.cursor()
        if not rules.looks_like_shell_prompt(screen.text(row, 1)[0], column):
            return False
        return not rules.runs_one_of(self._live.foreground_command(), AGENT_PROGRAMS)

    def _is_still(self) -> bool:
        if (screen := self._live.text()) != self._screen:
            self._screen, self._screen_since = screen, monotonic()
        return bool(screen.strip()) and monotonic() - self._screen_since > STILL_SECONDS
