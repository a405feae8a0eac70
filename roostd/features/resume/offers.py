"""A resume that is left to the user. It is a field of its tab, and is stored with that."""

from roost_protocol.events import ResumeOfferChanged
from roost_protocol.shapes import ResumeOffer
from roostd.core.model import TabState
from roostd.daemon.feature import LiveTab, Reactor


def set_offer(reactor: Reactor, tab: TabState, offer: ResumeOffer | None) -> None:
    if tab.wire.resume_offer != offer:
        tab.wire.resume_offer = offer
        reactor.workspace.save(tab)
        reactor.workspace.changes.emit(ResumeOfferChanged(tab.wire.id, offer))


def show(live: LiveTab, offer: ResumeOffer) -> None:
    """Print it above the prompt. The shell reads none of it."""
    if not live.shell_has_terminal():
        return  # It would spoil a program's screen. `roost ls` still has it.
    screen = live.pump.screen
    column, row, _, _ = screen.cursor()
    prompt = screen.text(row, 1)[0]
    lines = [
        "roost: this tab's agent was not resumed. Cannot repeat:",
        *(f"  - {it}" for it in offer.missing),
        "To resume it, add what this command lacks and run it:",
        f"  {offer.command}",
    ]
    text = "\r\n".join([*lines, prompt])
    live.pump.feed(f"\r\x1b[K{text}\x1b[{column + 1}G".encode(errors="replace"))
