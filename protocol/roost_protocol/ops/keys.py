"""Ops that press a few keys for a user who is not attached."""

from typing import Literal

from roost_protocol.ops.table import Id, Params, op

Key = Literal[
    "up",
    "down",
    "left",
    "right",
    "enter",
    "esc",
    "tab",
    "shift-tab",
    "space",
    "backspace",
    "ctrl-c",
]


@op("agent.press", about_agents=True, users_only=True)
class AgentPress(Params):
    """Press a key, only while an agent has the tab. It holds no push, and takes no size.

    `dialog-gone` unless `dialog_id` names the open dialog, or is left out while there is none.
    """

    tab_id: Id
    key: Key
    dialog_id: Id | None = None


@op("agent.interrupt", about_agents=True, users_only=True)
class AgentInterrupt(Params):
    """Press the keys that stop a turn of the agent's brand. `not-working` unless one runs."""

    tab_id: Id
