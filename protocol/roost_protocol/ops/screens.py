"""Ops for those who write screen rules."""

from typing import Annotated

from msgspec import Meta

from roost_protocol.ops.table import Id, Name, Params, op
from roost_protocol.shapes import Shape

MAX_SAVED_SCREEN_CHARS = 256 * 1024


class RuleResult(Shape):
    id: str
    state: str
    region: str
    matches: bool
    # Why not, or the row that matched.
    why: str


class Explanation(Shape):
    source: str
    # As a file holds it.
    screen: str
    rules: list[RuleResult]
    # The rule that counts.
    rule: str | None = None
    state: str | None = None


@op("screen.explain", Explanation, read_only=True)
class ScreenExplain(Params):
    """Try a brand's rules, by default the tab's, on its screen or on a saved one."""

    tab_id: Id | None = None
    source: Name | None = None
    screen: Annotated[str, Meta(max_length=MAX_SAVED_SCREEN_CHARS)] | None = None
