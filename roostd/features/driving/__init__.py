"""Prompt an agent, and wait for that prompt's turn."""

from roostd.daemon.feature import Context
from roostd.features.driving import looking
from roostd.features.driving.ops import Driving


def install(context: Context) -> None:
    context.terminals.on_typed.append(looking.note_keys)
    context.serve(Driving(context))
