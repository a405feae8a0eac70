"""A tmux window with one pane takes the name of its agent's session, until that ends."""

from functools import partial

import trio
from msgspec import Struct

from roost_protocol import events
from roost_protocol.ref import LOCAL
from roostd.core.model import Pane
from roostd.core.workspace import is_seat
from roostd.daemon.feature import Context
from roostd.terminal import tmux


class Label(Struct):
    """It is stored, so that the next daemon can put the window's own name back."""

    pane: Pane
    window: str
    former: str
    # The window's own `automatic-rename`, which renaming turns off. Empty if it had none.
    automatic: str
    name: str
    # The name as tmux shows it. Any other is the user's, and stays.
    shown: str


class Windows:
    def __init__(self, context: Context) -> None:
        self._reactor, self._seats = context.reactor, context.reactor.workspace.seats
        self._labels = context.reactor.table("tmux_label", Label)
        # One at a time, or an agent would take its forerunner's name for the window's own.
        self._turn = trio.Lock()
        self._reactor.listen(
            events.SessionNameChanged, lambda it, host: self._follow(it.tab_id, host)
        )
        self._reactor.listen(events.RowRemoved, lambda it, host: self._follow(it.row_id, host))
        context.on_started(self._start)

    def _start(self) -> None:
        for seat_id in self._labels:
            self._follow(seat_id, LOCAL)

    def _follow(self, seat_id: str, host: str) -> None:
        if host == LOCAL and is_seat(seat_id):
            self._reactor.loop.spawn(partial(self._relabel, seat_id))

    async def _relabel(self, seat_id: str) -> None:
        async with self._turn:
            place, old = self._seats.get(seat_id), self._labels.get(seat_id)
            name = place.wire.session_name if place and place.wire.hook_active else None
            if name == (old.name if old else None):
                return
            if old:
                await _take_off(old)
            pane = place.seat.pane if place and place.seat else None
            others = [it for key, it in self._labels.items() if key != seat_id]
            is_free = pane and all(it.pane != pane for it in others)
            label = await _put_on(pane, name) if pane and name and is_free else None
            with self._reactor.apply():
                if label:
                    self._labels.put(seat_id, label)
                else:
                    self._labels.drop(seat_id)


async def _put_on(pane: Pane, name: str) -> Label | None:
    said = await tmux.run(
        pane,
        _display(pane.id, "#{window_panes} #{window_id} #{window_name}"),
        ["show-options", "-wqv", "-t", pane.id, "automatic-rename"],
    )
    about, _, automatic = (said or "").partition("\n")
    match about.split(" ", 2):
        case ["1", window, former]:
            shown = await tmux.run(pane, _rename(window, name), _display(window, "#{window_name}"))
            if shown is not None:
                return Label(pane, window, former, automatic.strip(), name, shown)
    return None


async def _take_off(label: Label) -> None:
    window = label.window
    if await tmux.run(label.pane, _display(window, "#{window_name}")) == label.shown:
        value = (
            ["automatic-rename", label.automatic] if label.automatic else ["-u", "automatic-rename"]
        )
        await tmux.run(
            label.pane, _rename(window, label.former), ["set-option", "-w", "-t", window, *value]
        )


def _display(target: str, template: str) -> list[str]:
    return ["display-message", "-p", "-t", target, template]


def _rename(window: str, name: str) -> list[str]:
    """tmux expands the name as a format, in which `#(…)` would run a command."""
    return ["rename-window", "-t", window, "--", name.replace("#", "##")]
