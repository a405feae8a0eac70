"""One handler for each op. Importing this package fills `HANDLERS`."""

from importlib import import_module

from roost_protocol.ops import GROUPS
from roostd.daemon.ops.registry import HANDLERS

for _module in GROUPS:
    import_module(f"{__name__}.{_module}")

__all__ = ["HANDLERS"]
