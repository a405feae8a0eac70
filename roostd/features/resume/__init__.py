"""Starts an agent as it was started before, or offers to: after a reboot or a stop, or if asked."""

from roostd.daemon.feature import Context
from roostd.features.resume.past import PastLaunches
from roostd.features.resume.recording import Recorder
from roostd.features.resume.records import Resume
from roostd.features.resume.reopening import Reopener
from roostd.features.resume.resuming import Resumer


def install(context: Context) -> None:
    by_tab, past = context.reactor.table("resume", Resume), PastLaunches(context.reactor)
    context.advise(Recorder(context, by_tab, past))
    context.serve(Reopener(context, by_tab, past, Resumer(context, by_tab, past)))
