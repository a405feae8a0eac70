"""How the panes share the screen: a tree of splits, with a tab's ref at each leaf. Pure."""

from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

from msgspec import Struct, structs

MAX_PANES = 9
MIN_SHARE, MAX_SHARE = 0.15, 0.85


class Rect(NamedTuple):
    x: int
    y: int
    width: int
    height: int

    def holds(self, x: int, y: int) -> bool:
        return 0 <= x - self.x < self.width and 0 <= y - self.y < self.height


class Split(Struct, frozen=True):
    side_by_side: bool
    first: "Split | str"
    second: "Split | str"
    share: float = 0.5


Node: TypeAlias = Split | str


class Arrangement(Struct):
    """What survives a detach."""

    root: Split | str | None = None
    focus: str = ""
    zoomed: bool = False
    sidebar: bool = True

    def refs(self) -> list[str]:
        return list(_leaves(self.root)) if self.root else []

    def show(self, ref: str) -> None:
        """Focus the tab's pane, or put the tab in the focused one."""
        if ref not in self.refs():
            self.root = _replace(self.root, self.focus, ref) if self.focus in self.refs() else ref
        self.focus = ref

    def split(self, ref: str, *, side_by_side: bool) -> None:
        if self.focus in self.refs() and ref not in self.refs() and len(self.refs()) < MAX_PANES:
            self.root = _replace(self.root, self.focus, Split(side_by_side, self.focus, ref))
            self.zoomed = False
        self.show(ref)

    def remove(self, ref: str) -> None:
        place = self.refs().index(ref)
        self.root = _replace(self.root, ref, None)
        if self.focus == ref:
            self.focus = self.refs()[max(place - 1, 0)] if self.root else ""
            self.zoomed = False

    def grow(self, step: float) -> None:
        """Give the focused pane more of its split."""
        self.root = self.root and _grow(self.root, self.focus, step)

    def place(self, area: Rect) -> dict[str, Rect]:
        """Each visible pane's rectangle. Panes side by side have a column between them."""
        if self.root is None:
            return {}
        placed = dict(_place(self.root, area))
        cramped = any(rect.width < 8 or rect.height < 2 for rect in placed.values())
        return {self.focus: area} if self.zoomed or cramped else placed


def _leaves(node: Node) -> Iterator[str]:
    if isinstance(node, str):
        yield node
    else:
        yield from _leaves(node.first)
        yield from _leaves(node.second)


def _replace(node: Node | None, ref: str, new: Node | None) -> Node | None:
    if not isinstance(node, Split):
        return new if node == ref else node
    first, second = _replace(node.first, ref, new), _replace(node.second, ref, new)
    return (
        structs.replace(node, first=first, second=second) if first and second else first or second
    )


def _grow(node: Node, ref: str, step: float) -> Node:
    if isinstance(node, str):
        return node
    if ref in (node.first, node.second):
        share = node.share + (step if ref == node.first else -step)
        return structs.replace(node, share=min(max(share, MIN_SHARE), MAX_SHARE))
    return structs.replace(
        node, first=_grow(node.first, ref, step), second=_grow(node.second, ref, step)
    )


def _place(node: Node, area: Rect) -> Iterator[tuple[str, Rect]]:
    if isinstance(node, str):
        yield node, area
        return
    x, y, width, height = area
    if node.side_by_side:
        left = round((width - 1) * node.share)
        first, second = Rect(x, y, left, height), Rect(x + left + 1, y, width - left - 1, height)
    else:
        top = round(height * node.share)
        first, second = Rect(x, y, width, top), Rect(x, y + top, width, height - top)
    yield from _place(node.first, first)
    yield from _place(node.second, second)


def neighbour(placed: dict[str, Rect], ref: str, direction: str) -> str:
    if ref not in placed:
        return ""
    x, y, width, height = placed[ref]
    probes = {
        "left": (x - 2, y),
        "right": (x + width + 1, y),
        "up": (x, y - 1),
        "down": (x, y + height),
    }
    return pane_at(placed, *probes[direction])


def pane_at(placed: dict[str, Rect], x: int, y: int) -> str:
    return next((ref for ref, rect in placed.items() if rect.holds(x, y)), "")
