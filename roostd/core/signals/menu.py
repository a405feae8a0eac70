"""The menu on a waiting agent's screen: which of its dialogs that is, and when it is another.

An id stands for one question as it was drawn. So a menu that changes, or goes and comes back, is a
new dialog, even if no other signal says so.
"""

import re
from posixpath import basename
from typing import NamedTuple

from roost_protocol.shapes import Option
from roostd.core.agent import BUSY, Agent, Dialog, Drawn, Matter, State
from roostd.core.status import Status

NO_MENU = "no options can be read from its screen"
NOT_SHOWN = "the screen does not show it"
# A screen may cut a long command, but shows so much of its start or its end.
TELLING_LETTERS = 24


class SeenMenu(NamedTuple):
    drawn: Drawn
    options: list[Option]
    # Why they cannot be chosen.
    fault: str
    # The screen down to the options, and the part of that which is surely the dialog's own.
    above: str
    own_words: str
    # For a dialog that only the screen tells of.
    text: str


def take_menu(status: Status, agent: Agent, menu: SeenMenu | None) -> None:
    status.signal = "screen"
    before = [(it.id, it.options, it.drawn, it.unreadable) for it in agent.dialogs]
    shown = _dialog_of(status, agent, menu) if menu else None
    for dialog in agent.dialogs:
        if dialog is not shown:
            dialog.options, dialog.unreadable = [], NOT_SHOWN if menu else NO_MENU
            dialog.was_left = dialog.drawn is not None
    if menu and shown:
        shown.drawn, shown.unreadable = menu.drawn, menu.fault
        shown.options = [] if menu.fault else menu.options
        if menu.own_words and not (shown.matter.subject or shown.matter.detail):
            about = Matter(shown.matter.kind, shown.matter.tool, detail=menu.own_words)
            status.workspace.agents.keep_matter(agent, shown, about)
        others = [it for it in agent.dialogs if it is not shown and not it.drawn]
        status.workspace.agents.keep_dialogs(agent, [shown, *others])
    if before != [(it.id, it.options, it.drawn, it.unreadable) for it in agent.dialogs]:
        status.workspace.agents.save(agent)
        if before[0][0] != agent.dialogs[0].id:
            status.show_dialog(agent)


def take_answer(status: Status, agent: Agent, dialog: Dialog, *, may_go_on: bool) -> None:
    """Our keys have closed it. Some agents say nothing more until the approved tool ends."""
    status.signal = "answer"
    if agent.state is State.WAITING and any(it is dialog for it in agent.dialogs):
        dialog.was_left = True
        if others := [it for it in agent.dialogs if it is not dialog]:
            status.workspace.agents.keep_dialogs(agent, others)
            status.show_dialog(agent)
        elif may_go_on and agent.terminal.state != "blocked" and agent.decided_by != "report":
            resting = State.IDLE if agent.resting in BUSY else agent.resting
            status.move(agent, State.WORKING if agent.open_turn else resting, seen=True)
        status.workspace.agents.save(agent)
    status.note(f"the user answered dialog {agent.name_of(dialog)}")


def _dialog_of(status: Status, agent: Agent, menu: SeenMenu) -> Dialog | None:
    old = next((it for it in agent.dialogs if it.drawn), None)
    is_alike = bool(old and old.drawn and _is_alike(old, old.drawn, menu))
    if old and is_alike and not old.was_left:
        return old
    fresh = [it for it in agent.dialogs if not it.drawn]
    if named := [it for it in fresh if _evidence(it, menu) > (0, 0, 0)]:
        return max(named, key=lambda it: _evidence(it, menu))
    if len(fresh) == 1 and (_is_about_a_script(fresh[0]) or not fresh[0].matter.command):
        return fresh[0]
    if old is None or (fresh and not is_alike):
        return None
    # One call may ask several questions in a row, but one permission is not another.
    goes_on = is_alike or old.matter.kind == "question" or _is_about_a_script(old)
    status.open_dialog(agent, old.text if is_alike else menu.text)
    new = agent.dialogs[-1]
    if goes_on:
        new.asker, new.calls, new.vague = old.asker, old.calls, old.vague
        status.workspace.agents.keep_matter(agent, new, old.matter)
    return new


def _is_about_a_script(dialog: Dialog) -> bool:
    """A set-up script's is its tab's only question, though the script may have scrolled away."""
    return dialog.matter.kind == "start-up" and bool(dialog.matter.command)


def _is_alike(dialog: Dialog, drawn: Drawn, menu: SeenMenu) -> bool:
    """A new size may cut or uncover text."""
    if drawn.digest == menu.drawn.digest:
        return True
    was_resized = drawn.size != menu.drawn.size and len(dialog.options) == len(menu.options)
    return was_resized and _evidence(dialog, menu)[0] == 2


def _evidence(dialog: Dialog, menu: SeenMenu) -> tuple[int, int, int]:
    """That the menu is about it: whether all or part of its subject shows, how near, how much."""
    matter, screen = dialog.matter, _letters(menu.above)
    subject = _letters(matter.command or basename(next(iter(matter.paths), "")) or matter.subject)
    parts = ((2, subject), (1, subject[-TELLING_LETTERS:]), (1, subject[:TELLING_LETTERS]))
    for rank, part in parts:
        if part and part in screen:
            return rank, screen.rindex(part) + len(part), len(part)
    return 0, 0, 0


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text) or "".join(text.split())
