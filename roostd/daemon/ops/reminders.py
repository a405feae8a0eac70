"""Ops on review reminders."""

from roost_protocol import RoostError
from roost_protocol.ops import reminders as ops
from roostd.daemon.connection import Connection
from roostd.daemon.ops.registry import handler
from roostd.system import config


@handler
def status(connection: Connection, params: ops.RemindersQuery) -> ops.RemindersStatus:
    counts = connection.daemon.desk.reminders.counts
    return ops.RemindersStatus(config.load().flag("reminders", False), list(counts.values()))


@handler
def reset(connection: Connection, params: ops.RemindersReset) -> ops.RemindersCleared:
    desk = connection.daemon.desk
    keys = [
        key
        for key, counts in desk.reminders.counts.items()
        if params.session_id in (None, counts.session_id)
    ]
    if params.session_id and not keys:
        raise RoostError(
            "not-found", f"no counts for {params.session_id}; see `roost reminders status`"
        )
    for key in keys:
        desk.reminders.forget(key)
    desk.update_fast_path()
    return ops.RemindersCleared(len(keys))
