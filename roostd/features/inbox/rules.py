"""Which items a place calls for, and when each is settled. Pure.

An item's id is made of what it is about, so the same thing is never listed twice.
"""

import signal

from roost_protocol.shapes import InboxItem, ItemKind, Tab, Turn
from roost_protocol.text import undecorated
from roostd.core.agent import BY_HAND, Agent, State
from roostd.core.model import TabState
from roostd.core.workspace import Workspace

# Each lasts as long as the state that called for it.
STANDING = ("dialog", "limited", "resume")
# A look at the tab is all that these ask for.
READ_AT_A_GLANCE = ("done", "failed", "limited")
# What ends this close together has ended together.
TOGETHER_SECONDS = 5.0
WANTED_EXITS = (0, 128 + signal.SIGINT)
RESULTS = (State.FINISHED, State.FAILED, State.LIMITED)
BARE_KINDS: dict[State, ItemKind] = {State.FINISHED: "done", State.FAILED: "failed"}
# Ctrl-C, Ctrl-D and Ctrl-\, plain and as the kitty keyboard protocol sends them.
LEAVING_KEYS = (b"\x03", b"\x04", b"\x1c", b"\x1b[99;5u", b"\x1b[100;5u")
MAX_LAST_KEYS = 16
SIGNAL_NAMES = {128 + it.value: it.name for it in signal.Signals}


def standing(workspace: Workspace, place: TabState, now: float) -> list[InboxItem]:
    found, agent = [], workspace.agents.by_id.get(place.agent_id)
    if agent and agent.state is State.WAITING and agent.dialogs:
        dialog_id, text = f"{agent.id}.{agent.dialogs[0].id}", agent.dialogs[0].text
        found.append(_item("dialog", dialog_id, agent, text or "Needs your input", now))
        found[-1].dialog_id = dialog_id
    elif agent and (limit := agent.shown_limit):
        about = f"{agent.id}.{agent.session.last_turn}"
        found.append(_item("limited", about, agent, limit.message, now))
        found[-1].limit = limit
    if offer := place.wire.resume_offer:
        last, tab_id = workspace.agents.newest_in(place.wire.id), place.wire.id
        text = f"Not resumed. Cannot repeat: {'; '.join(offer.missing)}"
        item = InboxItem(f"resume-{tab_id}.{last.id if last else 0}", tab_id, "resume", text, now)
        item.resume_offer = offer
        if last:
            item.agent, item.source = last.ref, last.source
        found.append(item)
    return found


def for_turn(turn: Turn, agent: Agent, reply: str | None) -> InboxItem | None:
    about, at = f"{agent.id}.{turn.number}", turn.ended_at or 0
    if turn.outcome == "done":
        item = _item("done", about, agent, (reply or "").strip() or "Turn complete", at)
    elif turn.outcome == "failed" and not turn.limit:
        item = _item("failed", about, agent, turn.reason or "Stopped with an error", at)
    else:
        return None
    item.turn = turn.number
    return item


def for_bare_result(place: TabState, agent: Agent) -> InboxItem | None:
    """A script may report its result without ever having said that it was working."""
    alert = place.wire.notification
    if alert is None or has_other_news(place) or agent.decided_by != "report":
        return None
    if (kind := BARE_KINDS.get(agent.state)) is None:
        return None
    return _item(kind, f"{agent.id}.a{alert.generation}", agent, alert.body, alert.at)


def has_other_news(place: TabState) -> bool:
    """Whether its pending alert is about none of its items: a notice, or a row's."""
    alert = place.wire.notification
    return alert is not None and (bool(alert.agent) or alert.generation == place.last_notice)


def for_death(agent: Agent, last: Turn | None, *, by_hand: bool) -> InboxItem | None:
    """It exited in the middle of a turn, or with an error that no failed turn accounts for."""
    if agent.end is None or agent.source in BY_HAND or by_hand:
        return None
    (cause, at), status = agent.end, agent.exit_status
    crashed = cause == "exited" and status is not None and status not in WANTED_EXITS
    if last and last.outcome == "failed" and at - (last.ended_at or 0) < TOGETHER_SECONDS:
        crashed &= status in SIGNAL_NAMES
    if not (cause == "died" or crashed):
        return None
    how = f" ({SIGNAL_NAMES.get(status) or f'exit status {status}'})" if status else ""
    text = ("Died in the middle of a turn" if cause == "died" else "Died") + how
    return _item("died", agent.id, agent, text, at)


def was_ended_by_hand(agent: Agent, typed_at: float, keys: bytes) -> bool:
    """By a key that quits, or by an answer before any turn, as in refusing to trust a folder."""
    if agent.end is None or not 0 <= agent.end[1] - typed_at < TOGETHER_SECONDS:
        return False
    if any(key in keys for key in LEAVING_KEYS):
        return True
    answered = typed_at > agent.started_at and not agent.session.last_turn
    return answered and agent.exit_status not in SIGNAL_NAMES


def name_of(tab: Tab) -> str:
    return tab.session_name or (tab.title if tab.user_titled else undecorated(tab.title))


def is_settled(workspace: Workspace, item: InboxItem) -> bool:
    """Of an item that does not stand with a state: whether work has gone on from it."""
    agents = workspace.agents
    if (agent := agents.by_id.get((item.agent or "")[1:])) is None:
        return True
    if item.kind == "died":
        successor = agents.that_had(agent.source, agent.session.id) or agent
        return not agent.end or successor is not agent or bool(agents.live_in(agent.tab_id))
    if item.turn is None:
        place = workspace.find_place(agent.tab_id)
        if place and has_other_news(place):
            return BARE_KINDS.get(agent.state) != item.kind
        current = place and for_bare_result(place, agent)
        return not current or current.id != item.id
    turn = workspace.turns.find(agent.tab_id, item.turn)
    if turn is None or turn.outcome != item.kind or turn.limit:
        return True
    return any(_goes_on(it, turn) for it in workspace.turns.after(turn))


def outlasts_its_tab(agent: Agent | None, now: float) -> bool:
    """Whether the tab closed because the agent exited, and not by the user's hand."""
    if agent is None or agent.end is None:
        return False
    return agent.end[0] != "closed" and now - agent.end[1] < TOGETHER_SECONDS


def _goes_on(later: Turn, turn: Turn) -> bool:
    same_session = bool(turn.session_id) and later.session_id == turn.session_id
    return later.agent == turn.agent or same_session


def _item(kind: ItemKind, about: str, agent: Agent, text: str, at: float) -> InboxItem:
    return InboxItem(
        f"{kind}-{about}", agent.tab_id, kind, text, at, source=agent.source, agent=agent.ref
    )
