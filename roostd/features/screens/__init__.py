"""Read an agent's state from its screen, by its brand's rules, and explain what they find."""

from roostd.daemon.feature import Context
from roostd.features.screens.explaining import Explainer
from roostd.features.screens.watching import Watcher


def install(context: Context) -> None:
    Watcher(context)
    context.serve(Explainer(context.terminals.live))
