"""Peers."""

from roostd.daemon.companions.base import Companion


class Peers(Companion):
    pass
