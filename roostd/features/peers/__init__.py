"""Lets agents see each other's edits and claims."""

from roostd.daemon.feature import Context
from roostd.features.peers.ops import PeersOps
from roostd.features.peers.tracking import Peers


def install(context: Context) -> None:
    context.advise(peers := Peers(context))
    context.serve(PeersOps(peers))
