"""How the panes share the screen: a tree of splits, with a tab's ref at each leaf. Pure."""

from collections.abc import Collection, Iterator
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
    """One task's panes. With no root, there is no tab to show."""

    root: Split | str | None = None
    focus: str = ""
    zoomed: bool = False

    def refs(self) -> list[str]:
        return leaves(self.root)

    def split(self, beside: str, ref: str, *, side_by_side: bool) -> None:
        self.root = replace(self.root, beside, Split(side_by_side, beside, ref))

    def put_back(self, ref: str, was: Node) -> None:
        """Give the tab the place that it has in `was`, beside what is left of its neighbours."""
        here = set(self.refs())
        for parent in _parents(was, ref):
            is_first = ref in leaves(parent.first)
            if others := here.intersection(leaves(parent.second if is_first else parent.first)):
                assert self.root
                old = _smallest_with(self.root, others)
                first, second = (ref, old) if is_first else (old, ref)
                new = structs.replace(parent, first=first, second=second)
                self.root = replace(self.root, old, new)
                return

    def remove(self, ref: str) -> None:
        place = self.refs().index(ref)
        self.root = replace(self.root, ref, None)
        if self.focus == ref:
            self.focus = self.refs()[max(place - 1, 0)] if self.root else ""
            self.zoomed = False

    def grow(self, step: float) -> None:
        """Give the focused pane more of its split."""
        self.root = self.root and _grow(self.root, self.focus, step)

    def place(self, area: Rect, hidden: Collection[str] = ()) -> dict[str, Rect]:
        """Each visible pane's rectangle. Panes side by side have a column between them."""
        if (root := without(self.root, hidden)) is None:
            return {}
        placed = dict(_place(root, area))
        cramped = any(rect.width < 8 or rect.height < 2 for rect in placed.values())
        return {self.focus: area} if self.zoomed or cramped else placed


def leaves(node: Node | None) -> list[str]:
    if isinstance(node, Split):
        return leaves(node.first) + leaves(node.second)
    return [node] if node else []


def replace(node: Node | None, old: Node, new: Node | None) -> Node | None:
    if node == old or not isinstance(node, Split):
        return new if node == old else node
    first, second = replace(node.first, old, new), replace(node.second, old, new)
    return (
        structs.replace(node, first=first, second=second) if first and second else first or second
    )


def without(node: Node | None, refs: Collection[str]) -> Node | None:
    for ref in leaves(node):
        node = replace(node, ref, None) if ref in refs else node
    return node


def is_sound(node: Node) -> bool:
    """Whether a tree from a file is one that we could have made."""
    refs = leaves(node)
    return len(set(refs)) == len(refs) <= MAX_PANES and _has_sound_splits(node)


def _has_sound_splits(node: Node) -> bool:
    if isinstance(node, str):
        return bool(node) and node.isprintable()
    halves = (node.first, node.second)
    return MIN_SHARE <= node.share <= MAX_SHARE and all(map(_has_sound_splits, halves))


def _parents(node: Node, ref: str) -> Iterator[Split]:
    """The nearest first."""
    if isinstance(node, Split) and ref in leaves(node):
        yield from _parents(node.first, ref)
        yield from _parents(node.second, ref)
        yield node


def _smallest_with(node: Node, refs: set[str]) -> Node:
    for half in (node.first, node.second) if isinstance(node, Split) else ():
        if refs.issubset(leaves(half)):
            return _smallest_with(half, refs)
    return node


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
