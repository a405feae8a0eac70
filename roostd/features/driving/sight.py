"""Read a tab's screen: its rows, its cursor, and its agent's input box."""

from roostd.brands import BRANDS
from roostd.brands.input_box import Box, View
from roostd.core.agent import Agent
from roostd.daemon.feature import LiveTab
from roostd.features.driving import rules


def present_agent(live: LiveTab) -> Agent | None:
    return agent if (agent := live.agent) and agent.present else None


def view_of(live: LiveTab) -> View:
    screen = live.pump.screen
    column, row, shows, _ = screen.cursor()
    # The cell under the cursor is left out, since an agent may draw its own cursor there.
    ahead = [cell for cell in screen.cells(row, 1)[0].cells[column + 1 :] if cell.text.strip()]
    faint = bool(ahead) and all(cell.style.faint for cell in ahead)
    return View([it.rstrip() for it in screen.text(0, screen.rows)], row, column, shows, faint)


def box_in(view: View, live: LiveTab) -> Box | None:
    brand = BRANDS.get(agent.source) if (agent := present_agent(live)) else None
    if brand is None:  # Some agents report nothing until their first prompt.
        command = live.foreground_command()
        brand = next(
            (it for it in BRANDS.values() if rules.runs_one_of(command, it.programs)), None
        )
    return brand.input_box.find(view) if brand and brand.input_box else None


def last_line(view: View) -> str:
    """The last row with text, at the cursor or above it."""
    return next(filter(None, reversed(view.rows[: view.row + 1])), "")
