"""What the screen says of a prompt that is on its way in."""

from roostd.brands.input_box import Box, View
from roostd.daemon.feature import LiveTab
from roostd.features.driving import looking, menus, rules, sight
from roostd.features.driving.drafts import Recent

TAIL_CHARS, TAIL_BYTES = 12, 4096


class Watch:
    """Make it before the first write, and use it inside an `apply`."""

    def __init__(self, live: LiveTab, text: str, recent: Recent) -> None:
        self._live, self._text, self._recent = live, text, recent
        self._untyped, self._edits = live.view(), recent.edits
        self._had_box = sight.box_in(self._untyped, live) is not None
        self._ours = menus.Quotes(text)
        self._said_before = self._said = tuple(recent.said)
        self._new_quotes, self._all_quotes = self._ours, menus.Quotes(text, *self._said)
        self._clear_at_sequence = -1

    def hazard(self) -> str | None:
        """Why nothing more may be written."""
        if self._live.tab.wire.agent_lifecycle == "waiting" or self._shows_dialog():
            return "a dialog opened"
        return "someone else typed in the tab" if self._recent.edits != self._edits else None

    def shows_text(self, *, typed_earlier: bool = False) -> bool:
        """Whether the input box has the keyboard, and has drawn what we typed."""
        view = self._live.view()
        if box := sight.box_in(view, self._live):
            return bool(box.text)
        if self._had_box:  # A long text can push the box's edge off the screen.
            return _ends_at_cursor(view, self._text)
        return typed_earlier or view[:3] != self._untyped[:3]

    def has_lost_box(self, typed: bytes) -> bool:
        """Whether something else has taken the input box's place, with so much of the text in."""
        if not self._had_box or sight.box_in(view := self._live.view(), self._live):
            return False
        end = typed[-TAIL_BYTES:].decode(errors="ignore").removeprefix(rules.PASTE_START)
        return not _ends_at_cursor(view, end.removesuffix(rules.PASTE_END))

    def is_at_cursor(self) -> bool:
        return _ends_at_cursor(self._live.view(), self._text)

    def _shows_dialog(self) -> bool:
        if self._live.pump.sequence == self._clear_at_sequence:
            return False
        if (said := tuple(self._recent.said)) != self._said:
            since = [it for it in said if it not in self._said_before]
            self._said, self._new_quotes = said, menus.Quotes(self._text, *since)
            self._all_quotes = menus.Quotes(self._text, *said)
        view = self._live.view()
        if box := sight.box_in(view, self._live):
            found = menus.new_dialog(box.text.splitlines(), (), self._ours)
            found = found or self._shows_dialog_beside(view, box)
        else:
            found = menus.open_dialog(view, self._all_quotes) or (
                # A box that grows, or is half drawn, uncovers and repeats rows.
                not self._had_box
                and menus.new_dialog(view.rows, self._untyped.rows, self._new_quotes)
            )
        if not found and not self._is_replying():
            self._clear_at_sequence = self._live.pump.sequence
        return found

    def _shows_dialog_beside(self, view: View, box: Box) -> bool:
        if menus.menu_beside(view, box, self._all_quotes):
            return True
        # A reply is drawn before its hook says what it is, and may ask a question.
        if self._is_replying():
            return False
        return menus.new_dialog_beside(view, box, self._untyped.rows, self._new_quotes)

    def _is_replying(self) -> bool:
        agent = sight.present_agent(self._live)
        return agent is not None and looking.is_working(agent, when_idle=False)


def _ends_at_cursor(view: View, text: str) -> bool:
    tail = menus.letters(text[-TAIL_BYTES:])[-TAIL_CHARS:]
    drawn = "".join([*view.rows[: view.row], view.rows[view.row][: view.column]])
    return bool(tail) and menus.letters(drawn).endswith(tail)
