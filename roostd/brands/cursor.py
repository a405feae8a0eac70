"""Cursor's agent. No event marks its approval dialog, so it never shows as waiting."""

from roostd.brands.base import (
    Brand,
    Json,
    SharedHooks,
    Version,
    Wiring,
    directory,
    handler,
    hook_command,
    snake,
    text,
    texts,
)
from roostd.brands.resume import Resume
from roostd.core.hook import Hook, Moment

TITLE = "Cursor"

MOMENTS = {
    "sessionStart": Moment.START,
    "beforeSubmitPrompt": Moment.PROMPT,
    "preToolUse": Moment.TOOL_START,
    "postToolUse": Moment.ACTIVITY,
    "postToolUseFailure": Moment.ACTIVITY,
    "afterAgentResponse": Moment.ACTIVITY,
    "stop": Moment.STOP,
    "sessionEnd": Moment.END,
}


def wiring(version: Version | None) -> tuple[Wiring, ...]:
    handlers = dict.fromkeys(MOMENTS, handler(hook_command("cursor")))
    return (SharedHooks("hooks.json", handlers, grouped=False, defaults={"version": 1}),)


def adapt(payload: Json, argument: str) -> Hook | None:
    event, status = text(payload, "hook_event_name"), text(payload, "status")
    if event not in MOMENTS or not text(payload, "cursor_version"):
        return None
    # Esc sends `aborted` and then `error` for the same turn. So `error` is no failure.
    moment = Moment.INTERRUPT if (event, status) == ("stop", "aborted") else MOMENTS[event]
    return Hook(
        moment,
        "cursor",
        text(payload, "session_id") or text(payload, "conversation_id"),
        TITLE,
        detail=status if event == "stop" and status else snake(event),
        # A prompt may claim too: /new changes the id with no sessionStart.
        metadata=texts(payload, "model", "cursor_version")
        if moment in (Moment.START, Moment.PROMPT)
        else {},
        turn_key=text(payload, "generation_id"),
        prompt=text(payload, "prompt"),
        reply=text(payload, "text") if event == "afterAgentResponse" else None,
    )


RESUME = Resume(
    "cursor-agent --resume", valued="--model --sandbox", switches="-f --force", one_off="-p --print"
)
BRAND = Brand(
    "cursor",
    TITLE,
    (),
    directory("CURSOR_CONFIG_DIR", ".cursor"),
    wiring,
    adapt,
    RESUME,
    programs=("cursor-agent", "cursor"),
    account_variables=("CURSOR_CONFIG_DIR",),
)
