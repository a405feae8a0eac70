"""Gemini CLI. It has no event for a failure or an interrupt."""

from collections.abc import Mapping
from pathlib import Path

from roostd.brands.answers import Answers
from roostd.brands.base import (
    HOOK_TIMEOUT_SECONDS,
    Brand,
    Json,
    SharedHooks,
    Version,
    Wiring,
    handler,
    snake,
    text,
)
from roostd.brands.resume import Resume
from roostd.core.hook import Hook, Moment

TITLE = "Gemini"

MOMENTS = {
    "SessionStart": Moment.START,
    "BeforeAgent": Moment.PROMPT,
    "BeforeTool": Moment.TOOL_START,
    "AfterTool": Moment.ACTIVITY,
    "Notification": Moment.DIALOG,
    "AfterAgent": Moment.STOP,
    "SessionEnd": Moment.END,
}
NO_REPLY = "[no response text]"
# Gemini replaces each $NAME as it loads its settings, so this command has none.
COMMAND = (
    """sh -c '"$(printenv ROOST_AGENT_HOOK)" agent-hook gemini 2>/dev/null """
    """|| { cat >/dev/null; printf "{}"; }'"""
)


def config_dir(env: Mapping[str, str], home: Path) -> Path:
    return Path(env.get("GEMINI_CLI_HOME") or home) / ".gemini"


def wiring(version: Version | None) -> tuple[Wiring, ...]:
    # Its timeout is in milliseconds, and it shows the command while it runs unless there is a name.
    ours = {"name": "roostd"} | handler(COMMAND, HOOK_TIMEOUT_SECONDS * 1000)
    return (SharedHooks("settings.json", dict.fromkeys(MOMENTS, ours)),)


def adapt(payload: Json, argument: str) -> Hook | None:
    event = text(payload, "hook_event_name")
    if event not in MOMENTS or not text(payload, "timestamp") or "hookEventName" in payload:
        return None
    kind, reply = text(payload, "notification_type"), text(payload, "prompt_response")
    if event == "Notification" and kind != "ToolPermission":
        return None
    return Hook(
        MOMENTS[event],
        "gemini",
        text(payload, "session_id"),
        TITLE,
        body=text(payload, "message"),
        detail=text(payload, "source") or snake(kind or event),
        prompt=text(payload, "prompt"),
        reply=reply.replace(NO_REPLY, "").strip() if event == "AfterAgent" else None,
        transcript=text(payload, "transcript_path"),
        cwd=text(payload, "cwd"),
    )


def reply_in(records: list[Json], stop: Json) -> str | None:
    """The payload's own reply repeats every chunk but the first (0.72.0)."""
    said = [r for r in records if "type" in r and text(r, "timestamp") <= text(stop, "timestamp")]
    return text(said[-1], "content") if said and said[-1]["type"] == "gemini" else None


RESUME = Resume(
    "gemini --resume",
    valued="-m --model --approval-mode",
    switches="-y --yolo -s --sandbox",
    one_off="-p --prompt",
)
ANSWERS = Answers(context=("SessionStart", "BeforeAgent", "AfterTool"))
BRAND = Brand(
    "gemini",
    TITLE,
    (),
    config_dir,
    wiring,
    adapt,
    RESUME,
    reply_in,
    answers=ANSWERS,
    programs=("gemini",),
    account_variables=("GEMINI_CLI_HOME",),
)
