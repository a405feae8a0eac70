"""Every op's params and result. Importing this package fills `OPS`."""

from importlib import import_module

from roost_protocol.ops.table import OPS

GROUPS = (
    "session",
    "projects",
    "tabs",
    "agents",
    "spawning",
    "turns",
    "screens",
    "dialogs",
    "keys",
    "inbox",
    "history",
    "diffs",
    "worktrees",
    "files",
    "hosts",
    "ports",
    "names",
    "push",
    "reminders",
    "peers",
)

for _group in GROUPS:
    import_module(f"{__name__}.{_group}")

__all__ = ["GROUPS", "OPS"]
