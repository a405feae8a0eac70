"""All that a feature may use of the daemon. It imports nothing else from `roostd.daemon`."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass

from roost_protocol.ops.tabs import TabOpen
from roost_protocol.shapes import Check
from roost_remote.link import Link
from roostd.daemon.hooks.desk import Adviser as Adviser
from roostd.daemon.hooks.desk import Occasion as Occasion
from roostd.daemon.reactor import Reactor as Reactor
from roostd.daemon.server.connection import Connection
from roostd.daemon.server.ops import DONE as DONE
from roostd.daemon.server.ops import handler as handler
from roostd.daemon.store.replies import StoredReplies as StoredReplies
from roostd.daemon.store.table import Table as Table
from roostd.daemon.tabs.hung_up import ENDING_STATUSES as ENDING_STATUSES
from roostd.daemon.tabs.hung_up import SHUTDOWN_SECONDS as SHUTDOWN_SECONDS
from roostd.daemon.tabs.hung_up import may_return as may_return
from roostd.daemon.tabs.live_tab import LiveTab as LiveTab
from roostd.daemon.tabs.live_tab import Terminals
from roostd.daemon.tabs.spawning import PRELUDE_SOURCE as PRELUDE_SOURCE
from roostd.daemon.tabs.spawning import Checkouts
from roostd.daemon.tabs.spawning import Site as Site

Caller = Connection


@dataclass(frozen=True)
class Context:
    """A feature's `install(context)` gets this before any tab runs, inside an `apply`."""

    # Read the workspace, `apply` a change, `listen` to events, keep a `table`, start a task.
    reactor: Reactor
    terminals: Terminals
    # The hosts, by id.
    links: Mapping[str, Link]
    # Serve an object's `@handler` methods as ops.
    serve: Callable[[object], None]
    # Hear each hook, and answer it. Call the second when `tabs_to_ask` has changed.
    advise: Callable[[Adviser], None]
    update_fast_path: Callable[[], None]
    # Run this once the tabs do, and their spooled hooks have been applied.
    on_started: Callable[[Callable[[], None]], None]
    # A turn's reply, once a transcript that is still being written has given it.
    reply_to: Callable[[str, int], Awaitable[str | None]]
    use_checkouts: Callable[[Checkouts], None]
    # Open a tab. A project's name, if given, is found or made.
    open_tab: Callable[[TabOpen, str | None], Awaitable[LiveTab]]
    # Add lines to doctor's report. They are asked for each time, and must not wait.
    add_checks: Callable[[Callable[[], Iterable[Check]]], None]
