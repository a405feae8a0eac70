"""Reminds an agent of its failed reviews."""

from roostd.daemon.feature import Context
from roostd.features.reminders.reminding import Reminders


def install(context: Context) -> None:
    context.advise(reminders := Reminders(context))
    context.serve(reminders)
