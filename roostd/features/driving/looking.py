"""What stands in the way of typing into a tab."""

from time import monotonic

from roostd.brands.programs import brand_run_by
from roostd.core.agent import AT_REST, Agent, State
from roostd.daemon.feature import LiveTab
from roostd.features.driving import menus, rules, sight
from roostd.features.driving.drafts import Drafts
from roostd.features.driving.sight import present_agent
from roostd.terminal.screen import BRACKETED_PASTE

# An agent that never says it is ready is taken to be, once its screen has stood still this long.
STILL_SECONDS = 1.0


def is_working(agent: Agent, *, when_idle: bool) -> bool:
    """One that has answered, and has only background work left, can take a prompt."""
    return (when_idle or not agent.held) and "working" in (agent.state, agent.terminal.state)


def may_be_starting(live: LiveTab) -> bool:
    """Some agents report nothing until their first prompt."""
    if live.a_shell_reads():
        return live.resuming
    return bool(live.brand()) or (live.tab.spawned and not live.agent)


def has_only_its_screen(live: LiveTab) -> bool:
    """Whether screen rules are all that can show that its agent takes a prompt."""
    brand, agent = live.brand(), present_agent(live)
    if brand is None or (agent and agent.is_told):
        return False
    if brand.moments:  # It may be about to report, or to do so at its first prompt.
        return agent is not None and agent.screen is not None
    return bool(brand.screen)


class Lookout:
    def __init__(self, live: LiveTab, drafts: Drafts) -> None:
        self._live, self._drafts = live, drafts
        self._screen, self._screen_since = "", 0.0

    def obstacle(self, *, when_idle: bool) -> str | None:
        live, agent = self._live, present_agent(self._live)
        if live.resuming:
            return "starting"
        if live.a_shell_reads() or (self._is_gone(agent) if agent else not may_be_starting(live)):
            return "no-agent"
        said = agent.terminal.state if agent else None
        if said == "clear":
            return "starting"  # It is leaving, or only pausing: that shows in a moment.
        if agent and agent.state is State.WAITING:
            return "blocked"
        if agent and is_working(agent, when_idle=when_idle):
            return "working"
        reading = live.reading()
        box, ready = sight.box_in(reading.view, live), reading.best("ready")
        if reading.best("waiting"):
            return "blocked"
        if agent and agent.state is State.LIMITED and not (box or ready):
            if menus.looks_like_dialog(reading.view.rows):
                return "blocked"  # It offers to wait, to pay or to change the model.
        if self._drafts.is_at_menu(live):
            return "menu" if said in AT_REST else "blocked"
        if ready and ready.row == reading.view.row:
            self._drafts.note_prompt_is_back(live)
        if (holds_text := self._drafts.holds_text(live, box)) is not False:
            return "draft" if holds_text else "typing"
        if has_only_its_screen(live):
            if reading.best("working"):
                return "working"
            if not (ready or box):
                return "unknown"
        if agent and (said in AT_REST or agent.session.last_turn):
            return None
        if not self._is_still():
            return "starting"
        if not (box or ready) and menus.looks_like_dialog(self._screen.splitlines()):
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
        return not brand_run_by(self._live.foreground_command())

    def _is_still(self) -> bool:
        if (screen := self._live.text()) != self._screen:
            self._screen, self._screen_since = screen, monotonic()
        return bool(screen.strip()) and monotonic() - self._screen_since > STILL_SECONDS
