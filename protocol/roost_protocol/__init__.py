"""Talk to a roostd daemon. This package is the project's whole public Python surface.

`Client` sends ops and reads events. `Reporter` shows a program's own status on its tab.
`schema()` describes every op and event. Names outside `__all__` may change.
"""

from typing import Any

from roost_protocol.client import Client
from roost_protocol.errors import ConnectionLost, NotRunning, RoostError
from roost_protocol.reporter import Reporter

__all__ = ["Client", "ConnectionLost", "NotRunning", "Reporter", "RoostError", "schema"]


def schema() -> dict[str, Any]:
    """Return the wire's JSON Schema bundle (draft 2020-12). It needs no daemon."""
    from roost_protocol.json_schema import bundle  # Clients start faster without the Structs.

    return bundle()
