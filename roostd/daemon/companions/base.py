"""What a companion is given, and what it provides."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from roostd.brands.base import Json
from roostd.core.advice import SILENCE, Advice, Hearing
from roostd.core.hook import Hook
from roostd.core.model import Session, TabState
from roostd.daemon.store import Records
from roostd.system.config import Config

if TYPE_CHECKING:
    from roostd.daemon.daemon import Daemon


@dataclass(frozen=True)
class Occasion:
    """A hook from the agent that owns a tab. A Stop comes before it is applied; the rest, after."""

    hook: Hook
    payload: Json
    tab: TabState
    session: Session
    hearing: Hearing
    settings: Config
    now: float

    @property
    def directory(self) -> str:
        return self.hook.cwd or self.session.cwd or self.tab.wire.cwd


class Companion:
    # Its kinds of record in the store. It saves one by putting it in `daemon.changes.unsaved`.
    RECORDS: dict[str, type] = {}

    def __init__(self, daemon: "Daemon", records: Records) -> None:
        self.daemon = daemon

    def start(self) -> None:
        """Called once the tabs run and the socket listens."""

    def advise(self, occasion: Occasion) -> Advice:
        """The agent is waiting: use what is cached, and leave anything slow to a task."""
        return SILENCE

    def tabs_to_ask(self, settings: Config) -> set[str]:
        """The tabs whose tool hooks should leave the fast path, to wait for an answer."""
        return set()

    async def wait_settled(self) -> None:
        """A hook's answer waits a moment for this, so that the next finds the cache fresh."""
