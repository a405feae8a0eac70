"""OpenCode. Our plugins forward its bus events, with what they have tracked under `roost`."""

from collections.abc import Mapping
from pathlib import Path

from roostd.brands.base import (
    Brand,
    Json,
    Plugin,
    Terminal,
    Version,
    Wiring,
    loopback_url,
    snake,
    text,
)
from roostd.brands.resume import Resume
from roostd.core.hook import Hook, Moment

TITLE = "OpenCode"

MOMENTS = {
    "session.created": Moment.START,
    "chat.message": Moment.PROMPT,
    "session.status": Moment.ACTIVITY,
    "permission.asked": Moment.DIALOG,
    "question.asked": Moment.DIALOG,
    "permission.replied": Moment.ACTIVITY,
    "question.replied": Moment.ACTIVITY,
    "question.rejected": Moment.ACTIVITY,
    "session.idle": Moment.STOP,
    "session.error": Moment.FAILURE,
    "tool.execute.after": Moment.REMARK,
    "dispose": Moment.END,
    # Version 2.
    "session.selected": Moment.START,
    "session.execution.started": Moment.PROMPT,
    "session.execution.succeeded": Moment.STOP,
    "session.execution.interrupted": Moment.INTERRUPT,
    "session.execution.failed": Moment.FAILURE,
}


def config_dir(env: Mapping[str, str], home: Path) -> Path:
    default = Path(env.get("XDG_CONFIG_HOME") or home / ".config") / "opencode"
    return Path(env.get("OPENCODE_CONFIG_DIR") or default)


def is_second_generation(version: Version | None) -> bool:
    return version is not None and version >= (2,)


def wiring(version: Version | None) -> tuple[Wiring, ...]:
    second = is_second_generation(version)
    return (
        Plugin("plugins/roostd.js", "opencode.js", wanted=not second),
        Plugin("plugins/roostd/tui.js", "opencode2.js", wanted=second),
    )


def adapt(payload: Json, argument: str) -> Hook | None:
    event = text(payload, "type").removeprefix("hook:")
    fields = payload.get("properties", payload.get("input"))
    own_id = text(fields, "sessionID") or text(fields, "info", "id")
    root_id = text(payload, "roost", "root") or own_id
    moment = _moment(event, fields, rejected=bool(text(payload, "roost", "rejected")))
    is_child = own_id not in ("", root_id)
    # A subagent's work is not the tab's news, but its dialogs are.
    if moment is None or (is_child and not event.startswith(("permission.", "question."))):
        return None
    metadata = {
        "model": text(fields, "info", "model", "id") or text(fields, "model", "modelID"),
        "agent": text(fields, "info", "agent") or text(fields, "agent"),
        "version": text(fields, "info", "version"),
        "server_url": loopback_url(text(payload, "roost", "server_url")),
    }
    return Hook(
        moment,
        "opencode",
        root_id,
        TITLE,
        body=_need(fields) if moment is Moment.DIALOG else _error(fields),
        detail=snake(text(fields, "error", "name") or event),
        metadata={key: value for key, value in metadata.items() if value},
        steers=True,
        subagent=own_id if is_child else None,
        reply=text(payload, "roost", "reply") if moment is Moment.STOP else None,
        cwd=text(payload, "roost", "cwd"),
    )


def _moment(event: str, fields: object, *, rejected: bool) -> Moment | None:
    if event == "session.created" and (
        text(fields, "parentID") or text(fields, "info", "parentID")
    ):
        return None
    if event == "session.status" and text(fields, "status", "type") != "busy":
        return None  # A retry is still work, and session.idle follows an idle status.
    if text(fields, "error", "name") == "MessageAbortedError" or (
        event == "session.idle" and rejected
    ):
        return Moment.INTERRUPT
    return MOMENTS.get(event)


def _need(fields: object) -> str:
    if permission := text(fields, "permission"):
        return f"Needs permission: {permission}"
    questions = fields.get("questions") if isinstance(fields, dict) else None
    if isinstance(questions, list) and questions:
        return text(questions[0], "header") or text(questions[0], "question")
    return "Needs your input"


def _error(fields: object) -> str:
    message = text(fields, "error", "data", "message") or text(fields, "error", "message")
    return message or f"Stopped: {text(fields, 'error', 'name') or 'error'}"


RESUME = Resume("opencode --session", valued="-m --model --agent", one_off="run serve web")
BRAND = Brand(
    "opencode",
    TITLE,
    ("opencode",),
    config_dir,
    wiring,
    adapt,
    RESUME,
    programs=("opencode", "opencode2"),
    terminal=Terminal(ends_turns_with_idle=True),
    tab_variables=("OPENCODE_CONFIG_CONTENT",),
    account_variables=("OPENCODE_CONFIG_DIR", "XDG_CONFIG_HOME"),
)
