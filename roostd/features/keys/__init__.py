"""Press a key in an agent, or interrupt it, from a client that is not attached."""

from roostd.daemon.feature import Context
from roostd.features.keys.ops import Keys


def install(context: Context) -> None:
    context.serve(Keys(context))
