"""GitHub Copilot CLI, through plain hooks: its extensions need a flag, and approval per folder."""

from roostd.brands.base import (
    HOOK_TIMEOUT_SECONDS,
    Brand,
    Json,
    SharedHooks,
    Version,
    Wiring,
    directory,
    hook_command,
    snake,
    text,
)
from roostd.brands.resume import Resume
from roostd.core.hook import Hook, Moment

TITLE = "Copilot"

# Not permissionRequest, which also fires for tools that need no approval (1.0.102).
MOMENTS = {
    "sessionStart": Moment.START,
    "userPromptSubmitted": Moment.PROMPT,
    "preToolUse": Moment.TOOL_START,
    "postToolUse": Moment.ACTIVITY,
    "notification": Moment.DIALOG,
    "agentStop": Moment.STOP,
    "errorOccurred": Moment.FAILURE,
    "sessionEnd": Moment.END,
}
DIALOGS = ("permission_prompt", "elicitation_dialog")


def wiring(version: Version | None) -> tuple[Wiring, ...]:
    # Most payloads name no event, so the command does.
    handlers = {
        event: {
            "type": "command",
            "bash": hook_command("copilot", event),
            "timeoutSec": HOOK_TIMEOUT_SECONDS,
        }
        for event in MOMENTS
    }
    return (SharedHooks("hooks/roost.json", handlers, grouped=False, defaults={"version": 1}),)


def adapt(payload: Json, event: str) -> Hook | None:
    moment = MOMENTS.get(event)
    if moment is None or "hookEventName" in payload:
        return None
    if moment is Moment.DIALOG and text(payload, "notification_type") not in DIALOGS:
        return None
    if moment is Moment.FAILURE and text(payload, "errorContext") != "model_call":
        return None
    return Hook(
        moment,
        "copilot",
        text(payload, "sessionId"),
        TITLE,
        body=text(payload, "message") or text(payload, "error", "message"),
        detail=snake(event),
        # An error does not say whether it will be retried.
        recovers=moment in (Moment.TOOL_START, Moment.STOP),
        prompt=text(payload, "prompt"),
        transcript=text(payload, "transcriptPath"),
        cwd=text(payload, "cwd"),
    )


def reply_in(records: list[Json], stop: Json) -> str | None:
    """The transcript lags by about 0.1 s. It logs hooks too, so this Stop marks the turn's end."""
    reply = ""
    for record in records:
        kind, data = record.get("type"), record.get("data")
        if kind in ("user.message", "assistant.message") and "agentId" not in record:
            reply = text(data, "content") if kind == "assistant.message" else ""
        elif kind == "hook.start" and isinstance(data, dict):
            sent = data.get("input")
            if (
                isinstance(sent, dict)
                and "stopReason" in sent
                and sent.get("timestamp") == stop.get("timestamp")
            ):
                return reply
    return None


RESUME = Resume(
    "copilot --resume",
    valued="--model --add-dir",
    listed="--allow-tool --deny-tool",
    switches="--allow-all --allow-all-tools --allow-all-paths --yolo",
    one_off="-p --prompt",
)
BRAND = Brand(
    "copilot",
    TITLE,
    (),
    directory("COPILOT_HOME", ".copilot"),
    wiring,
    adapt,
    RESUME,
    reply_in,
    programs=("copilot",),
    account_variables=("COPILOT_HOME",),
)
