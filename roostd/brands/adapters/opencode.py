"""OpenCode's bus events. Our plugins forward them, with what they have tracked under `roost`."""

from msgspec.structs import replace

from roostd.brands.adapters import Read, loopback_url
from roostd.brands.base import Json, fill, snake, text
from roostd.core.hook import Hook, Moment

NEED = ("Needs permission: {permission}", "{asked.header}", "{asked.question}", "Needs your input")
ERROR = ("{error.data.message}", "{error.message}", "Stopped: {error.name}", "Stopped: error")


def adapt(payload: Json, read: Read) -> Hook | None:
    event = text(payload, "type").removeprefix("hook:")
    given = payload.get("properties", payload.get("input"))
    fields = given if isinstance(given, dict) else {}
    if (hook := read(fields | {"type": event, "roost": payload.get("roost")})) is None:
        return None
    own_id, error = fill(("{sessionID}", "{info.id}"), fields), text(fields, "error", "name")
    is_child = own_id not in ("", hook.session_id)
    # A subagent's work is not the tab's news, but its dialogs are.
    if is_child and not event.startswith(("permission.", "question.")):
        return None
    if event == "session.created" and fill(("{parentID}", "{info.parentID}"), fields):
        return None
    was_refused = event == "session.idle" and text(payload, "roost", "rejected")
    if was_refused or error == "MessageAbortedError":
        hook = replace(hook, moment=Moment.INTERRUPT, reply=None)
    if isinstance(questions := fields.get("questions"), list) and questions:
        fields = fields | {"asked": questions[0]}
    metadata = {
        "model": fill(("{info.model.id}", "{model.modelID}"), fields),
        "agent": fill(("{info.agent}", "{agent}"), fields),
        "version": text(fields, "info", "version"),
        "server_url": loopback_url(text(payload, "roost", "server_url")),
    }
    return replace(
        hook,
        body=fill(NEED if hook.moment is Moment.DIALOG else ERROR, fields),
        detail=snake(error or event),
        metadata={key: value for key, value in metadata.items() if value},
        subagent=own_id if is_child else None,
    )
