"""Grok's Stops, not all of which end a turn, and gx's remote address."""

from msgspec.structs import replace

from roostd.brands.adapters import Read, claude, loopback_url
from roostd.brands.base import Json, text
from roostd.core.hook import Hook, Moment


def adapt(payload: Json, read: Read) -> Hook | None:
    if (hook := read(payload)) is None:
        return None
    if remote := loopback_url(text(payload, "gxRemote")):
        hook = replace(hook, metadata={"gx.remote": remote} | hook.metadata)
    if hook.moment is not Moment.STOP:
        return hook
    if (reason := text(payload, "reason")) not in ("", "end_turn"):
        return replace(hook, moment=Moment.REMARK, detail=f"stop:{reason}", reply=None)
    hook = claude.stop(hook, payload.get("backgroundTasks"), payload.get("sessionCrons"))
    if payload.get("stopHookActive") is True:
        # Another hook blocked the last Stop, and may block this one. `idle_prompt` settles it.
        return replace(hook, moment=Moment.CONTINUE, detail="stop:continued")
    return hook
