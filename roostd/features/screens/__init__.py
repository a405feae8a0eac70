"""Read an agent's state from its screen, by its brand's rules, and explain what they find."""

from roostd.daemon.feature import Context
from roostd.features.screens.explaining import Explainer


def install(context: Context) -> None:
    context.serve(Explainer(context.terminals.live))
