"""Read a dialog's options from the screen, and choose one for the user."""

from roostd.daemon.feature import Context
from roostd.features.dialogs.ops import Answering
from roostd.features.dialogs.watching import Watcher


def install(context: Context) -> None:
    context.serve(Answering(context, Watcher(context)))
