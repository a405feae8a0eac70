"""The list of hosts, projects and tabs."""

import time
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, groupby
from typing import NamedTuple

from roost_protocol.client import Json
from roost_protocol.limits import MAX_NAME_CHARS
from roost_protocol.text import one_line
from roostd.ui import ages, model
from roostd.ui.cells import fitted
from roostd.ui.model import Fleet
from roostd.ui.theme import Theme

Parts = tuple[tuple[str, str], ...]


class Line(NamedTuple):
    left: Parts = ()
    right: Parts = ()
    base: str = ""
    # The tab that a click on it shows.
    ref: str = ""
    # The time whose age it shows.
    since: float | None = None


@lru_cache(maxsize=1024)
def draw(line: Line, width: int, theme: Theme, light: bool) -> str:
    """`light` is here for the cache."""
    parts = fitted(line.left, line.right, width)
    styled = (theme.sgr(f"{line.base} {style}") + words for style, words in parts if words)
    return "".join(styled) + "\x1b[0m"


class Sidebar:
    def __init__(self) -> None:
        self.top = 0
        self.shown: list[Line] = []
        self._followed = ""

    def arrange(self, fleet: Fleet, selected: str, visible: list[str], height: int) -> list[Line]:
        lines = _lines(fleet, selected, visible, every_detail=True)
        if len(lines) > height:
            lines = _lines(fleet, selected, visible, every_detail=False)
        places = [at for at, line in enumerate(lines) if line.ref == selected]
        if places and selected != self._followed:
            self.top = min(max(self.top, places[-1] - height + 2), places[0] - 2)
        self._followed = selected
        self.top = max(min(self.top, len(lines) - height), 0)
        self.shown = (lines[self.top :] + [Line()] * height)[:height]
        if self.top + height < len(lines):
            self.shown[-1] = Line((("dim", "  ↓ more"),))
        if self.top:
            self.shown[0] = Line((("dim", "  ↑ more"),))
        return self.shown

    def ref_at(self, y: int) -> str:
        return self.shown[y].ref if y < len(self.shown) else ""


def _lines(fleet: Fleet, selected: str, visible: list[str], *, every_detail: bool) -> list[Line]:
    lines: list[Line] = []
    for machine in fleet.machines.values():
        stale = bool(machine.trouble)
        if len(fleet.machines) > 1:
            lines += [Line()] * bool(lines)
            tabs = [tab for project in machine.projects for tab in project["tabs"]]
            lines.append(_heading(machine.label.upper(), "bold accent", tabs, stale))
        if stale:
            lines.append(Line((("dim", f" ⚠ {machine.trouble}"),)))
        for number, project in enumerate(machine.projects):
            lines += [Line()] * (every_detail and number > 0)
            lines.append(_heading(project["name"], "bold", project["tabs"], stale))
            tabs = list(chain.from_iterable(model.grouped(project["tabs"])))
            for tab, tie in zip(tabs, _ties(tabs), strict=True):
                ref, rows = tab["ref"], fleet.rows_in(tab["ref"])
                detailed = every_detail or tab["state"] == "needs_input"
                detailed = detailed and not rows  # They say it themselves.
                own = _tab_lines(tab, ref == selected, ref in visible, detailed)
                lines += _tied(own + _row_lines(rows, selected, every_detail, "  "), tie)
        if outside := [row for row in fleet.rows_in("") if row["host"] == machine.label]:
            lines += [Line()] * every_detail
            lines.append(_heading("Outside any tab", "bold", outside, stale))
            lines += _row_lines(outside, selected, every_detail, "")
    if tabless := fleet.tabless():
        lines += [Line()] * (every_detail and bool(lines))
        lines.append(Line((("bold", " Closed tabs"),)))
        lines += [_item_line(item, item["ref"] == selected) for item in tabless]
    return lines


class Tie(NamedTuple):
    """What joins a tab to the others of its task."""

    # Beside its first line, and beside the rest.
    first: str = ""
    rest: str = ""
    # A tab of its task that is listed under another project or host.
    elsewhere: str = ""


def _ties(tabs: list[Json]) -> Iterator[Tie]:
    here = {tab["ref"] for tab in tabs}
    for _, run in groupby(tabs, lambda tab: tab.get("task") or tab["ref"]):
        first, *others = run
        away = next((ref for ref in first.get("task", ()) if ref not in here), "")
        yield Tie("╭", "│", away) if others else Tie(elsewhere=away)
        yield from [Tie("├", "│")] * (len(others) - 1) + [Tie("╰", " ")] * bool(others)


def _tied(lines: list[Line], tie: Tie) -> list[Line]:
    """The bracket takes the blank after the edge, so that names stay in their column."""
    if tie.elsewhere:
        lines[0] = lines[0]._replace(right=(("accent", f" ↔{tie.elsewhere}"), *lines[0].right))
    for at, line in enumerate(lines if tie.first else ()):
        (edge_style, edge), (style, words), *rest = line.left
        bracket = ("accent", tie.rest if at else tie.first)
        left = ((edge_style, edge[0]), bracket, (style, (edge[1:] + words)[1:]), *rest)
        lines[at] = line._replace(left=left)
    return lines


def _item_line(item: Json, selected: bool) -> Line:
    state, mark = model.mark_of_item(item)
    name = one_line(item.get("title") or item["ref"], MAX_NAME_CHARS)
    left = (("accent", "▎" if selected else " "), (state, f" {mark} "), ("bold", name))
    right = (("dim", f" {ages.label(item['at'], time.time())}"), (state, " ● "))
    return Line(left, right, "selected" * selected, item["ref"], item["at"])


def _heading(name: str, style: str, tabs: list[Json], stale: bool) -> Line:
    state, count = model.rollup(tabs)
    style, state = ("dim", "dim") if stale else (style, state)
    return Line(((style, f" {name}"),), ((state, f" {count} "),))


def _row_lines(rows: list[Json], selected: str, every_detail: bool, indent: str) -> list[Line]:
    lines = []
    for it in rows:
        detailed = every_detail or it["state"] == "needs_input"
        lines += _tab_lines(it, it["ref"] == selected, False, detailed, indent)
    return lines


def _size(checkout: Json, stale: bool) -> Parts:
    """A change with no lines, as to a binary file, is told in files."""
    files = checkout.get("files", 0)
    size = model.size_of(checkout) or [("dim", f" {files} file{'s' * (files > 1)}" * bool(files))]
    return tuple(("dim" if stale else style, words) for style, words in size)


def _tab_lines(
    tab: Json, selected: bool, visible: bool, detailed: bool, indent: str = ""
) -> list[Line]:
    state, mark = model.mark_of(tab)
    state, base = "dim" if tab["stale"] else state, "selected" * selected
    edge = ("accent" if selected else "line", ("▎" if visible or selected else " ") + indent)
    name_style = "dim" if tab["stale"] else "bold" * tab["has_notification"]
    active = tab["hook_active"] and tab["agent_lifecycle"] != "inactive"
    since = tab.get("lifecycle_since") if active else None
    agent = f" {tab['ownership']['source']}" if tab["hook_active"] and not detailed else ""
    right = (
        ("dim", agent + (f" {ages.label(since, time.time())}" if since else "")),
        (state, " ● " if tab["has_notification"] else " "),
    )
    left = (edge, (state, f" {mark} "), (name_style, model.name_of(tab)))
    lines = [Line(left, right, base, tab["ref"], since)]
    if detailed and (doing := model.doing(tab)):
        style = state if tab["state"] == "needs_input" else "dim"
        lines.append(Line((edge, (style, f"   {doing}")), (("", " "),), base, tab["ref"]))
    if detailed and (checkout := tab.get("checkout")):
        branch = ("dim", f"   ⎇ {one_line(checkout['branch'], MAX_NAME_CHARS) or 'detached'}")
        lines.append(
            Line((edge, branch), (*_size(checkout, tab["stale"]), ("", " ")), base, tab["ref"])
        )
    if ports := tab.get("ports"):
        numbers = " ".join(f":{it['port']}" for it in ports)
        style = "dim" if tab["stale"] else "accent"
        lines.append(Line((edge, (style, f"   {numbers}")), (("", " "),), base, tab["ref"]))
    if conflicts := tab.get("conflicts"):
        warning = f"   ⚠ conflicts: {one_line(', '.join(conflicts), MAX_NAME_CHARS)}"
        style = "dim" if tab["stale"] else "waiting"
        lines.append(Line((edge, (style, warning)), (("", " "),), base, tab["ref"]))
    if overlaps := tab.get("overlaps"):
        lines.append(Line((edge, ("accent", f"   ⇄ {overlaps}")), (("", " "),), base, tab["ref"]))
    return lines
