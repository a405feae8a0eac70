"""The table that pairs each op's params Struct with the method that carries it out."""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar

from msgspec import DecodeError, Struct, ValidationError, json

from roost_protocol import RoostError
from roost_protocol.limits import MAX_NAME_CHARS, MAX_TITLE_CHARS
from roost_protocol.ops import OPS
from roost_protocol.ops.table import Empty, Op, Request
from roostd.system import limits

F = TypeVar("F", bound=Callable[..., Any])

DONE = Empty()
UNREADABLE = (DecodeError, UnicodeDecodeError, RecursionError)
# The params that hold a ref.
REF_FIELDS = ("tab_id", "project_id", "cwd_from_tab", "tab_ids", "item_id")


def handler(method: F) -> F:
    """Mark `method(self, params)` as the handler of the op that its `params` type belongs to.

    It may take a `caller` too. A plain method runs inside an `apply`; an async one makes its own.
    """
    method.__dict__["is_handler"] = True
    return method


class Handler(Struct, frozen=True):
    run: Callable[..., Any]
    decode: Callable[[Any], Any]
    ref_fields: tuple[str, ...]
    takes_caller: bool
    op: Op


class OpTable:
    def __init__(self, *, test_mode: bool) -> None:
        self.handlers: dict[str, Handler] = {}
        self._test_mode, self._is_limited = test_mode, False

    def limited_to(self, names: tuple[str, ...]) -> "OpTable":
        """For a daemon that is out of descriptors."""
        table = OpTable(test_mode=False)
        table.handlers, table._is_limited = {name: self.handlers[name] for name in names}, True
        return table

    def add(self, part: object) -> None:
        for name, method in inspect.getmembers(type(part), lambda it: hasattr(it, "is_handler")):
            takes = inspect.get_annotations(method)
            op = OPS[takes["params"].NAME]
            fields = op.params.__struct_fields__
            # A view lists tabs of several hosts, and stays here.
            refs = tuple(it for it in REF_FIELDS if it in fields) * (fields != ("tab_ids",))
            if self._test_mode or not op.test_only:
                self.handlers[op.params.NAME] = Handler(
                    getattr(part, name), json.Decoder(op.params).decode, refs, "caller" in takes, op
                )

    def read(self, request: Request) -> tuple[Handler, Any]:
        if (found := self.handlers.get(request.op)) is None:
            if self._is_limited:
                raise RoostError("busy", limits.NO_DESCRIPTORS)
            if request.op in OPS and OPS[request.op].test_only:
                raise RoostError(
                    "not-enabled", f"{request.op} needs a daemon with ROOST_TEST_MODE=1"
                )
            raise RoostError("unknown-op", f"no such op: {request.op[:MAX_NAME_CHARS]}")
        try:
            return found, found.decode(request.params)
        except UNREADABLE as error:
            return found, _decode_again(found, request, error)


def _decode_again(handler: Handler, request: Request, error: Exception) -> Any:
    """Null params are no params. Anything else that fails to decode is the caller's mistake."""
    if bytes(request.params) == b"null":
        try:
            return handler.decode(b"{}")
        except ValidationError as missing:
            error = missing
    message = str(error)[:MAX_TITLE_CHARS]  # It may quote a name or a value of any length.
    if message.startswith("Object contains unknown field"):
        accepted = ", ".join(handler.op.params.__struct_fields__) or "none"
        raise RoostError("unknown-field", f"{message}; {request.op} takes: {accepted}")
    if message.startswith("Object missing required field"):
        raise RoostError("missing-param", message)
    raise RoostError(
        "invalid-param" if isinstance(error, ValidationError) else "parse-error", message
    )
