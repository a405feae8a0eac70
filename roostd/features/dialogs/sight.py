"""The menu that has a tab's keyboard now."""

from collections import Counter
from typing import NamedTuple

from roost_protocol.shapes import Option
from roostd.brands.menu import Menu, MenuRules, read_menu
from roostd.core.agent import Drawn
from roostd.core.signals.menu import SeenMenu
from roostd.core.workspace import summary
from roostd.daemon.feature import LiveTab
from roostd.features.dialogs import rules

USUAL_RULES = MenuRules()


class Sight(NamedTuple):
    menu: Menu
    # The option that Enter would choose.
    selected: int | None
    seen: SeenMenu


def rules_of(live: LiveTab) -> MenuRules:
    return brand.menu if (brand := live.brand()) else USUAL_RULES


def look(live: LiveTab) -> Sight | None:
    if live.a_shell_reads():
        return None
    brand, reading, screen = live.brand(), live.reading(), live.pump.screen
    view, asks = reading.view, reading.best("waiting")
    if (menu := read_menu(rules_of(live), view, screen.cols)) is None:
        return None
    # A prompt or a reply can look like a menu. Then the agent's own input is below it.
    box = brand.input_box.find(view) if brand and brand.input_box else None
    below = [box.rows.start] if box else []
    below += [it.row for it in (reading.best("ready"), reading.best("working")) if it]
    if not asks and max(below, default=-1) >= menu.choices[0].row:
        return None
    selected = _highlighted(live, menu) if menu.pointed is None else menu.pointed
    lines = menu.head.splitlines()
    question = next((it for it in reversed(lines) if it.endswith("?")), "Needs your input")
    seen = SeenMenu(
        Drawn(menu.digest, (screen.cols, screen.rows)),
        [Option(at, summary(it.label), bool(it.text)) for at, it in enumerate(menu.choices, 1)],
        _fault(menu, selected),
        "\n".join(view.rows[: menu.choices[0].row + 1]),
        menu.head if menu.is_framed else "",
        (asks.reason or asks.rule.text or asks.line) if asks else question,
    )
    return Sight(menu, selected, seen)


def _fault(menu: Menu, selected: int | None) -> str:
    if menu.takes_several:
        return "it takes several choices at once"
    if selected is None and not menu.choices[0].key:
        return "its screen does not show which option is selected"
    return ""


def _highlighted(live: LiveTab, menu: Menu) -> int | None:
    labels, around = [], []
    for choice in menu.choices:
        row = live.pump.screen.cells(choice.row, 1)[0].cells
        cells = [cell for cell in row if cell.width]  # One for each character of the row's text.
        if choice.column >= len(cells):
            return None
        labels.append(cells[choice.column].style)
        around += [cell.style for cell in cells]
    return rules.highlighted(labels, Counter(around).most_common(1)[0][0])
