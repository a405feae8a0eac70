"""After a reboot or a stop, starts each tab's agent as it was started before, or offers to."""

from roostd.daemon.feature import Context
from roostd.features.resume.recording import Recorder
from roostd.features.resume.records import Resume
from roostd.features.resume.resuming import Resumer


def install(context: Context) -> None:
    by_tab = context.reactor.table("resume", Resume)
    context.advise(Recorder(context, by_tab))
    Resumer(context, by_tab)
