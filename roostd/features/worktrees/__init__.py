"""A git worktree for each task: making it whole, forecasting conflicts, merging and removing."""

from roostd.daemon.feature import Context
from roostd.features.worktrees.forecast import Forecast
from roostd.features.worktrees.ops import WorktreeOps
from roostd.features.worktrees.setting_up import keep_set_up_busy, put_scripts_in_dialogs
from roostd.features.worktrees.watching import Watcher


def install(context: Context) -> None:
    forecast = Forecast()
    ops = WorktreeOps(context, forecast, Watcher(context, forecast))
    context.serve(ops)
    context.use_checkouts(ops.checkout)
    keep_set_up_busy(context)
    put_scripts_in_dialogs(context)
