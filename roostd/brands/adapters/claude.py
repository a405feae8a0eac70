"""Claude Code's background work, and the interrupts that only its transcript shows."""

from datetime import datetime

from msgspec.structs import replace

from roostd.brands.adapters import Read
from roostd.brands.base import Json, text
from roostd.core.hook import Hook, Moment

INTERRUPTS = (["[Request interrupted by user]"], ["[Request interrupted by user for tool use]"])


def adapt(payload: Json, read: Read) -> Hook | None:
    hook = read(payload)
    if hook and hook.moment is Moment.STOP:
        return stop(hook, payload.get("background_tasks"), payload.get("session_crons"))
    if hook and hook.prompt.startswith("<task-notification>"):
        return replace(hook, steers=True)  # Claude prompts itself when background work ends.
    return hook


def stop(hook: Hook, tasks: object, crons: object) -> Hook:
    lists = {"background_tasks": tasks, "session_crons": crons}
    counts = {name: str(len(items)) for name, items in lists.items() if isinstance(items, list)}
    if isinstance(tasks, list) and tasks:
        hook = replace(hook, moment=Moment.PAUSE, detail=f"background_tasks:{len(tasks)}")
    return replace(hook, metadata=hook.metadata | counts)


def interrupted_in(records: list[Json], since: float) -> bool:
    """Builds with no Interrupt hook only write Esc and No in the transcript (seen in 2.1.270)."""
    said = [record for record in records if record.get("type") in ("user", "assistant")]
    if not said or said[-1]["type"] != "user":
        return False
    message = said[-1].get("message")
    content = message.get("content") if isinstance(message, dict) else None
    if not isinstance(content, list) or [text(part, "text") for part in content] not in INTERRUPTS:
        return False
    try:
        return datetime.fromisoformat(text(said[-1], "timestamp")).timestamp() >= since
    except ValueError:
        return False
