"""Ties agents in tmux panes to the tabs that show them, and names their windows."""

from roostd.daemon.feature import Context
from roostd.features.tmux.clients import Clients
from roostd.features.tmux.windows import Windows


def install(context: Context) -> None:
    Clients(context)
    Windows(context)
