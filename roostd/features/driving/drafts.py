"""Whether each tab's input box holds text: by the screen where it can be read, else by the keys."""

from collections import deque
from dataclasses import dataclass, field
from functools import partial
from time import monotonic

from msgspec.structs import replace

from roostd.brands.input_box import Box
from roostd.core.agent import State
from roostd.daemon.feature import LiveTab, Reactor
from roostd.features.driving import keys, menus, sight
from roostd.features.driving.keys import Draft

# How long an agent has to draw what a key did.
DRAW_SECONDS = 0.5
MAX_QUOTES, MAX_QUOTE_CHARS = 4, 8192


@dataclass
class Recent:
    """What is known of a tab only while this daemon runs."""

    # The times that the user has changed the text in the box.
    edits: int = 0
    # When text last went in, and how much output there had been by then.
    grew_at: float = 0.0
    grew_at_sequence: int = -1
    # The box was emptied, and nothing has gone in since. A busy agent may still show the old text.
    was_erased: bool = False
    recalls_pending: int = 0
    # The reported dialog that last got a key that may close it, and the output by then.
    answered: tuple[str, int] = ("", 0)
    answered_at_sequence: int = 0
    # The ends of its last prompts and replies, which may be on the screen and may quote a menu.
    said: deque[str] = field(default_factory=lambda: deque(maxlen=MAX_QUOTES))


class Drafts:
    """Use it inside an `apply`."""

    def __init__(self, reactor: Reactor) -> None:
        self._reactor, self._table = reactor, reactor.table("draft", Draft)
        self._recent: dict[str, Recent] = {}
        for tab_id, tab in reactor.workspace.tabs.items():
            if tab.has_draft:  # As release 0.1.0 stored it.
                self._table.put(
                    tab_id, self._table.get(tab_id, Draft(tab.agent_id, uncounted=True))
                )
                tab.has_draft = False
                reactor.workspace.save(tab)

    def recent(self, tab_id: str) -> Recent:
        return self._recent.setdefault(tab_id, Recent())

    def forget(self, tab_id: str) -> None:
        self._table.drop(tab_id)
        self._recent.pop(tab_id, None)

    def note_said(self, tab_id: str, text: str) -> None:
        self.recent(tab_id).said.append(text[-MAX_QUOTE_CHARS:])

    def note_keys(self, live: LiveTab, data: bytes) -> None:
        """Keys for a dialog, or for a shell, leave nothing in an agent's input box."""
        draft, recent = self._of(live), self.recent(live.id)
        new = keys.after(draft, data)
        recalls = not new.has_text and keys.may_recall(data)
        if live.tab.wire.agent_lifecycle == "waiting":
            if not self._is_past_the_dialog(live, data):
                return
            new = replace(new, entered=draft.entered)  # That may have been the dialog's next step.
        if new == draft and not recalls:
            return
        if live.a_shell_reads():
            if not draft.agent:  # Else it is waiting for `fg`.
                self._table.drop(live.id)
            return
        if self._is_for_a_menu(live, draft):
            return
        recent.edits += new.length != draft.length and not new.entered
        recent.was_erased |= draft.is_typed_in and not (new.has_text or keys.has_enter(data))
        self._put(live, new)
        # What was entered or is being pasted is about to go, so it cannot stand for these keys.
        if new.has_text and (not draft.is_typed_in or live.pasting is not None):
            self._reactor.saver.save()  # Before the key goes in, or a crash would hide the draft.
        if recalls:
            recent.recalls_pending += 1
            line = sight.last_line(live.view())
            self._reactor.loop.call_later(DRAW_SECONDS, partial(self._see_recall, live, line))

    def note_ours(self, live: LiveTab, data: bytes) -> None:
        """Until the agent takes it, our text is a draft that the next sender must not add to."""
        self._put(live, keys.after(self._of(live), data))

    def note_pressed(self, live: LiveTab) -> Draft:
        """Returns what Enter was pressed on."""
        draft = self._of(live)
        self._put(live, Draft(draft.agent, entered=True))
        return draft

    def note_withdrawn(self, live: LiveTab, pressed_on: Draft) -> None:
        """That Enter was taken back. Our text is still there, with whatever was typed meanwhile."""
        since = self._of(live)
        self.recent(live.id).edits += since.length > 0
        self._put(live, replace(pressed_on, length=pressed_on.length + since.length))

    def holds_only(self, live: LiveTab, ours: bytes) -> bool:
        return self._of(live).length == keys.after(Draft(), ours).length

    def note_taken(self, live: LiveTab) -> None:
        """What Enter was pressed on has left the box. What was typed since has not."""
        self._put(live, replace(self._of(live), entered=False))

    def note_prompt_is_back(self, live: LiveTab) -> None:
        """A turn too short to be seen has still taken the user's line."""
        if self._of(live).entered and not _is_fresh(live.typed_at or 0):
            self.note_taken(live)

    def is_at_menu(self, live: LiveTab) -> bool:
        view = live.view()
        quotes = menus.Quotes(*self.recent(live.id).said)
        if box := sight.box_in(view, live):
            return menus.menu_beside(view, box, quotes)
        return menus.open_dialog(view, quotes)

    def holds_text(self, live: LiveTab, box: Box | None) -> bool | None:
        """None while the agent has yet to draw the last keys."""
        draft, recent = self._of(live), self.recent(live.id)
        if box and box.text:
            is_being_erased = not draft.has_text and live.typed_at is not None
            return None if is_being_erased and _is_fresh(live.typed_at or 0) else True
        if not draft.has_text:
            return None if recent.recalls_pending else False
        if box is None:
            return None if draft.entered and _is_fresh(live.typed_at or 0) else True
        if _is_fresh(recent.grew_at):
            return None
        if live.pump.sequence == recent.grew_at_sequence:
            return True  # The box may be empty only because the agent has stalled.
        self._table.drop(live.id)
        return False

    def _is_past_the_dialog(self, live: LiveTab, data: bytes) -> bool:
        """An agent may stay `waiting` until the approved tool ends, while the user types ahead."""
        recent, agent = self.recent(live.id), live.agent
        dialog = (agent.id, agent.dialog_count) if agent else ("", 0)
        if recent.answered == dialog:
            has_drawn = live.pump.sequence > recent.answered_at_sequence
            return has_drawn and not self.is_at_menu(live)
        if keys.may_close_dialog(data):
            recent.answered, recent.answered_at_sequence = dialog, live.pump.sequence
        return False

    def _is_for_a_menu(self, live: LiveTab, draft: Draft) -> bool:
        """A draft may itself look like a question, so then only a row with a pointer is believed.
        One that looks like that too is kept: a refusal does less harm than a prompt behind it."""
        may_show_draft = draft.has_text or self.recent(live.id).was_erased
        may_be_menu = not may_show_draft or menus.ends_in_pointer_menu(live.view().rows)
        return may_be_menu and self.is_at_menu(live)

    def _see_recall(self, live: LiveTab, line: str) -> None:
        with self._reactor.apply(live.id):
            if not live.closed and not self._reactor.stopping:
                self.recent(live.id).recalls_pending -= 1
                draft = self._of(live)
                if not draft.has_text and sight.last_line(live.view()) != line:
                    self._put(live, replace(draft, uncounted=True))

    def _of(self, live: LiveTab) -> Draft:
        owner = agent.id if (agent := live.agent) and agent.state is not State.ENDED else ""
        draft = self._table.get(live.id, Draft())
        return replace(draft, agent=owner) if draft.agent in ("", owner) else Draft(owner)

    def _put(self, live: LiveTab, draft: Draft) -> None:
        if draft.length > self._of(live).length:
            recent = self.recent(live.id)
            recent.grew_at, recent.grew_at_sequence = monotonic(), live.pump.sequence
            recent.was_erased = False
        if draft.has_text or draft.in_paste:
            self._table.put(live.id, draft)
        else:
            self._table.drop(live.id)


def _is_fresh(moment: float) -> bool:
    return monotonic() - moment < DRAW_SECONDS
