"""Gives each session a name from a roster."""

from roostd.daemon.feature import Context
from roostd.features.names.naming import Names
from roostd.features.names.ops import NamesOps


def install(context: Context) -> None:
    context.advise(names := Names(context))
    context.serve(NamesOps(names))
