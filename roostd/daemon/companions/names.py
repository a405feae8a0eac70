"""Names."""

from roostd.daemon.companions.base import Companion


class Names(Companion):
    pass
