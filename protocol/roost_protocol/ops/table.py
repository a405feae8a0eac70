"""The one table behind dispatch, `identify`, the schema and the reference page."""

from collections.abc import Callable
from typing import Annotated, ClassVar, NamedTuple, TypeVar

from msgspec import Meta, Raw, Struct

from roost_protocol import limits
from roost_protocol.shapes import Shape

Id = Annotated[str, Meta(max_length=limits.MAX_NAME_CHARS * 2)]
Name = Annotated[str, Meta(max_length=limits.MAX_NAME_CHARS)]
Title = Annotated[str, Meta(max_length=limits.MAX_TITLE_CHARS)]
Body = Annotated[str, Meta(max_length=limits.MAX_BODY_CHARS)]
PathText = Annotated[str, Meta(max_length=limits.MAX_PATH_CHARS)]
Count = Annotated[int, Meta(ge=0)]


class Request(Struct, forbid_unknown_fields=True, gc=False):
    id: str
    op: str
    params: Raw = Raw(b"{}")


class Params(Struct, forbid_unknown_fields=True, omit_defaults=True, gc=False):
    """A request's params are strict: one unknown field refuses the whole request."""

    NAME: ClassVar[str]


class Empty(Shape):
    pass


class Op(NamedTuple):
    params: type[Params]
    result: type[Struct]
    read_only: bool
    test_only: bool
    # It is given up if its client goes away while it waits.
    abandonable: bool
    # Given an agent's ref, it is about that agent and not its tab, which may have closed.
    about_agents: bool
    # It is refused to a process that runs under an agent.
    users_only: bool = False


P = TypeVar("P", bound=type[Params])
OPS: dict[str, Op] = {}


def op(
    name: str,
    result: type[Struct] = Empty,
    *,
    read_only: bool = False,
    test_only: bool = False,
    abandonable: bool = False,
    about_agents: bool = False,
    users_only: bool = False,
) -> Callable[[P], P]:
    def register(params: P) -> P:
        params.NAME = name
        OPS[name] = Op(
            params, result, read_only, test_only, abandonable or read_only, about_agents, users_only
        )
        return params

    return register
