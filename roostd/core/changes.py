"""What an input leaves for the daemon to publish, save and do."""

from dataclasses import dataclass

from roost_protocol.events import Event, EventData
from roostd.core.model import Process


@dataclass(frozen=True)
class WatchProcess:
    """Tell the core when this process exits."""

    process: Process


@dataclass(frozen=True)
class WakeAt:
    """Let the core look at this tab again at that time."""

    tab_id: str
    when: float


Effect = WatchProcess | WakeAt


class Changes:
    def __init__(self) -> None:
        self.events: list[Event] = []
        self.effects: list[Effect] = []
        # Records by (kind, key). None deletes one.
        self.unsaved: dict[tuple[str, str], object | None] = {}

    def emit(self, data: EventData) -> None:
        self.events.append(Event(data.NAME, data))
