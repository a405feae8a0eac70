"""Prompt an agent, and wait for that prompt's turn."""

from roostd.daemon.feature import Context
from roostd.features.driving.drafts import Drafts
from roostd.features.driving.ops import Driving
from roostd.features.driving.receipts import Receipts


def install(context: Context) -> None:
    drafts = Drafts(context.reactor)
    receipts = Receipts(context.reactor, context.terminals.running, drafts)
    context.terminals.on_typed.append(drafts.note_keys)
    context.terminals.on_reopening.append(lambda tab: drafts.forget(tab.wire.id))
    context.advise(receipts)
    context.serve(Driving(context, drafts, receipts))
