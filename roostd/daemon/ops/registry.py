"""Pairs each op's params Struct with the function that carries it out."""

import inspect
from collections.abc import Callable
from typing import Any, Literal, TypeVar

from msgspec import defstruct, json

from roost_protocol.ops import OPS
from roost_protocol.ops.table import Empty
from roostd.daemon.connection import Handler
from roostd.daemon.routing import ROUTED_FIELDS

F = TypeVar("F", bound=Callable[..., Any])

HANDLERS: dict[str, Handler] = {}
DONE = Empty()


def handler(run: F) -> F:
    """Register `run(connection, params)`, sync or async, for the op of its `params` type."""
    params = inspect.get_annotations(run)["params"]
    fields = [("id", str), ("op", Literal[params.NAME]), ("params", params)]
    request = defstruct("Request", fields, forbid_unknown_fields=True, gc=False)
    HANDLERS[params.NAME] = Handler(
        run,
        json.Decoder(params).decode,
        json.Decoder(request).decode,
        tuple(name for name in ROUTED_FIELDS if name in params.__struct_fields__),
        inspect.iscoroutinefunction(run),
        OPS[params.NAME],
    )
    return run
