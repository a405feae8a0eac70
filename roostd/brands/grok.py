"""Grok, and its fork gx, which shares its files and reports as `grok`."""

from dataclasses import replace

from roostd.brands import claude
from roostd.brands.base import (
    Brand,
    Json,
    SharedHooks,
    Version,
    Wiring,
    directory,
    handler,
    hook_command,
    loopback_url,
    squash,
    text,
    texts,
)
from roostd.brands.resume import Resume
from roostd.core.hook import Hook, Moment

TITLE = "Grok"

EVENTS = (
    *("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolUseFailure"),
    *("PermissionDenied", "Notification", "Stop", "StopCancelled", "StopFailure", "SessionEnd"),
)
NOTIFICATIONS = claude.NOTIFICATIONS | {
    # Its only word of a dialog.
    "permission_prompt": Moment.DIALOG,
    # A StopFailure follows with the same text.
    "agent_error": Moment.REMARK,
}


def wiring(version: Version | None) -> tuple[Wiring, ...]:
    return (SharedHooks("hooks/roost.json", dict.fromkeys(EVENTS, handler(hook_command("grok")))),)


def adapt(payload: Json, argument: str) -> Hook | None:
    # A subagent has a session id of its own, and no start, so it could never own the tab.
    if not (event := text(payload, "hookEventName")) or "subagentType" in payload:
        return None
    cancelled = squash(event) == "stopcancelled"
    as_claude = payload | {
        "hook_event_name": "Interrupt" if cancelled else event,
        "session_id": text(payload, "session_id") or text(payload, "sessionId"),
        "last_assistant_message": text(payload, "lastAssistantMessage"),
    }
    if (hook := claude.read_common(as_claude, "grok", TITLE, "promptId")) is None:
        return None
    if remote := loopback_url(text(payload, "gxRemote")):
        hook = replace(hook, metadata={"gx.remote": remote})
    match hook.moment:
        case Moment.START | Moment.RESTART:
            return replace(
                hook, metadata=hook.metadata | texts(payload, "model", "source", "session_title")
            )
        case Moment.NOTICE:
            return claude.notification(
                hook, payload, text(payload, "notificationType"), NOTIFICATIONS
            )
        case Moment.STOP:
            return _stop(hook, payload)
        case Moment.INTERRUPT:
            return replace(hook, detail="stop_cancelled")
        case Moment.FAILURE:
            details = text(payload, "errorDetails") or text(payload, "error_details")
            return claude.failure(hook, text(payload, "error"), details)
    return hook


def _stop(hook: Hook, payload: Json) -> Hook:
    if (reason := text(payload, "reason")) not in ("", "end_turn"):
        return replace(hook, moment=Moment.REMARK, detail=f"stop:{reason}", reply=None)
    hook = claude.stop(hook, payload.get("backgroundTasks"), payload.get("sessionCrons"))
    if payload.get("stopHookActive") is True:
        # Another hook blocked the last Stop, and may block this one. `idle_prompt` settles it.
        return replace(hook, moment=Moment.CONTINUE, detail="stop:continued")
    return hook


RESUME = Resume("grok --resume", valued="-m --model --permission-mode", one_off="-p")
BRAND = Brand(
    "grok",
    TITLE,
    (),
    directory("GROK_HOME", ".grok"),
    wiring,
    adapt,
    RESUME,
    programs=("grok", "gx"),
    account_variables=("GROK_HOME",),
    shown_metadata=("gx.remote",),
)
