"""What agents have changed: each tab's branch and size, a diff for each turn, and `diff.get`."""

from roostd.daemon.feature import Context
from roostd.features.diffs.directories import Directories
from roostd.features.diffs.keeping import Keeper
from roostd.features.diffs.ops import DiffOps
from roostd.features.diffs.recording import Recorder
from roostd.features.diffs.sizing import Sizer


def install(context: Context) -> None:
    directories = Directories(context.reactor)
    keeper = Keeper(context, directories)
    recorder = Recorder(context, directories, keeper)
    context.advise(Sizer(context, directories, keeper))
    context.serve(DiffOps(context.reactor.workspace, directories, keeper, recorder))
