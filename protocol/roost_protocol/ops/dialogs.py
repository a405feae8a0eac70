"""Ops on an agent's dialogs."""

from roost_protocol.ops.table import Body, Id, Params, op
from roost_protocol.shapes import Option, Shape


class Answered(Shape):
    dialog_id: str
    option: Option


@op("dialog.answer", Answered, about_agents=True, users_only=True)
class DialogAnswer(Params):
    """Choose an option by number or label. `dialog-gone` if that dialog is no longer on screen."""

    tab_id: Id
    option: Body
    dialog_id: Id | None = None
    text: Body | None = None


@op("client.mark_agent")
class ClientMarkAgent(Params):
    """This connection is an agent's, and may not answer dialogs. A tunnel to a host says so."""


@op("client.check_user", read_only=True, users_only=True)
class ClientCheckUser(Params):
    """Does nothing, and is `forbidden` under an agent. `roost web pair` asks it first."""
