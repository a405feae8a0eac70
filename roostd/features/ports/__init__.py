"""Shows what each tab listens on, and brings a host's port to loopback here."""

from roostd.daemon.feature import Context
from roostd.features.ports.dialing import Dialer
from roostd.features.ports.forwarding import Forwards
from roostd.features.ports.listing import Lister
from roostd.features.ports.watching import Watcher


def install(context: Context) -> None:
    context.advise(watcher := Watcher(context))
    context.serve(forwards := Forwards(context))
    context.serve(Lister(context, watcher, forwards))
    context.serve(Dialer(context))
