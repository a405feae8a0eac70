"""Read a tab's screen: its rows, its cursor, and its agent's input box."""

from roostd.brands.input_box import Box, View
from roostd.core.agent import Agent
from roostd.daemon.feature import LiveTab


def present_agent(live: LiveTab) -> Agent | None:
    return agent if (agent := live.agent) and agent.present else None


def box_in(view: View, live: LiveTab) -> Box | None:
    brand = live.brand()
    return brand.input_box.find(view) if brand and brand.input_box else None


def last_line(view: View) -> str:
    """The last row with text, at the cursor or above it."""
    return next(filter(None, reversed(view.rows[: view.row + 1])), "")
