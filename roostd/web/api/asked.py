"""What a page may ask for. Nothing else of a request reaches the daemon."""

from typing import Annotated, TypeVar

from msgspec import Meta, Struct, ValidationError, convert
from starlette.requests import Request

from roost_protocol.limits import MAX_NAME_CHARS, MAX_PATH_CHARS
from roost_protocol.ops.keys import Key
from roost_protocol.ref import LOCAL
from roostd.web.replies import Refusal

MAX_TEXT_CHARS, MAX_PHOTOS = 200_000, 10

_LABEL = r"[^:\x00-\x1f\x7f]{1,256}"
_LINE = r"\A[^\x00-\x1f\x7f]*\Z"
Token = Annotated[str, Meta(pattern=r"\A[!-~]{1,128}\Z")]
# A number, never a name: names can come to mean another tab.
RefText = Annotated[str, Meta(pattern=rf"\A({_LABEL}:)?@?[0-9]{{1,18}}\Z")]
Host = Annotated[str, Meta(pattern=rf"\A({_LABEL})?\Z")]
Id = Annotated[str, Meta(pattern=_LINE, min_length=1, max_length=2 * MAX_NAME_CHARS)]
Name = Annotated[str, Meta(pattern=_LINE, max_length=MAX_NAME_CHARS)]
PathText = Annotated[str, Meta(pattern=_LINE, max_length=MAX_PATH_CHARS - 2)]
Text = Annotated[str, Meta(max_length=MAX_TEXT_CHARS)]
Number = Annotated[int, Meta(ge=0, le=2**53)]
PhotoPath = Annotated[
    str, Meta(pattern=r"\A/[^\x00-\x1f\x7f]*/photo\.[a-z]{3,4}\Z", max_length=MAX_PATH_CHARS)
]

S = TypeVar("S", bound=Struct)


class Action(Struct):
    token: Token


class OnAgent(Action):
    ref: RefText


class Answer(OnAgent):
    dialog_id: Id
    option: Number
    text: Text | None = None


class Prompt(OnAgent):
    text: Text = ""
    photos: Annotated[list[PhotoPath], Meta(max_length=MAX_PHOTOS)] = []


class Press(OnAgent):
    key: Key
    dialog_id: Id | None = None


class Seen(Action):
    id: Id


class Spawn(Action):
    brand: Name
    host: Host = LOCAL
    directory: PathText = ""
    worktree: Name | None = None
    prompt: Text | None = None

    def __post_init__(self) -> None:
        self.host = self.host or LOCAL


class Item(Struct):
    id: Id


class Agent(Struct):
    ref: RefText


class Replies(Agent):
    before: Number | None = None


class Diff(Agent):
    turn: Number | None = None


class Choices(Struct):
    host: Host = LOCAL
    directory: PathText = ""


def query_of(request: Request, shape: type[S]) -> S:
    given = {name: value for name, value in request.query_params.items() if value}
    try:
        return convert(given, shape, strict=False)
    except ValidationError:
        raise Refusal(400, "bad-request", "That address names nothing that is here.") from None
