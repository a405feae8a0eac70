"""Claude Code. Codex and Grok model their hooks on its own, and share the helpers here."""

from dataclasses import replace
from datetime import datetime
from pathlib import PurePath

from roostd.brands.answers import Answers
from roostd.brands.base import (
    Brand,
    Json,
    SharedHooks,
    Terminal,
    Titles,
    Version,
    directory,
    handler,
    hook_command,
    snake,
    split_by_version,
    squash,
    text,
    texts,
)
from roostd.brands.resume import Resume
from roostd.core.hook import Hook, Moment

TITLE = "Claude Code"

# The oldest version known to have each event. One unknown name makes Claude warn at every start,
# and before 2.1.101 it voids the whole settings file.
SINCE: dict[str, Version] = {
    "SessionStart": (1, 0, 62),
    "UserPromptSubmit": (1, 0, 54),
    "PreToolUse": (),
    "PostToolUse": (),
    "PostToolUseFailure": (2, 1, 0),
    "PermissionRequest": (2, 0, 45),
    "PermissionDenied": (2, 1, 89),
    "Notification": (),
    "Stop": (),
    "StopFailure": (2, 1, 78),
    "Interrupt": (2, 1, 358),
    "SessionEnd": (1, 0, 85),
}
# Taken as the version when no `claude` answers: the first that survives an unknown event.
ASSUMED_VERSION = (2, 1, 101)

MOMENTS = {
    "sessionstart": Moment.START,
    "userpromptsubmit": Moment.PROMPT,
    "pretooluse": Moment.TOOL_START,
    "posttooluse": Moment.ACTIVITY,
    "posttoolusefailure": Moment.ACTIVITY,
    "permissiondenied": Moment.ACTIVITY,
    "permissionrequest": Moment.DIALOG,
    "notification": Moment.NOTICE,
    "stop": Moment.STOP,
    "stopfailure": Moment.FAILURE,
    "interrupt": Moment.INTERRUPT,
    "sessionend": Moment.END,
}
NOTIFICATIONS = {
    "permission_prompt": Moment.DIALOG_REMINDER,
    "idle_prompt": Moment.IDLE_REMINDER,
    "agent_needs_input": Moment.DIALOG,
    "elicitation_dialog": Moment.DIALOG,
    # These answer something that the user has just done.
    "auth_success": Moment.REMARK,
    "elicitation_complete": Moment.REMARK,
    "elicitation_response": Moment.REMARK,
}
INTERRUPTS = (["[Request interrupted by user]"], ["[Request interrupted by user for tool use]"])
# Grok and Cursor also run the hooks in Claude's settings. Gemini stamps a time.
FOREIGN_FIELDS = ("hookEventName", "conversation_id", "cursor_version", "timestamp", "sessionId")


def wiring(version: Version | None, *arguments: str) -> tuple[SharedHooks]:
    handlers = dict.fromkeys(SINCE, handler(hook_command("claude", *arguments)))
    known, others = split_by_version(handlers, SINCE, version or ASSUMED_VERSION)
    return (SharedHooks("settings.json", known, others, keep_others=version is None),)


def adapt(payload: Json, argument: str) -> Hook | None:
    if is_foreign(payload) or has_rollout(payload):
        return None
    hook = read_common(payload, "claude", TITLE, "prompt_id")
    if hook is None:
        return None
    match hook.moment:
        case Moment.START | Moment.RESTART:
            return replace(hook, metadata=texts(payload, "model", "source", "session_title"))
        case Moment.PROMPT:
            # Claude prompts itself when background work ends.
            return replace(hook, steers=hook.prompt.startswith("<task-notification>"))
        case Moment.NOTICE:
            return notification(hook, payload, text(payload, "notification_type"), NOTIFICATIONS)
        case Moment.STOP:
            return stop(hook, payload.get("background_tasks"), payload.get("session_crons"))
        case Moment.FAILURE:
            return failure(hook, text(payload, "error"), text(payload, "error_details"))
    return hook


def is_foreign(payload: Json) -> bool:
    return any(field in payload for field in FOREIGN_FIELDS)


def has_rollout(payload: Json) -> bool:
    """Only its transcript's name tells a Codex session's start from Claude's."""
    return PurePath(text(payload, "transcript_path")).name.startswith("rollout-")


def read_common(payload: Json, source: str, title: str, turn_field: str) -> Hook | None:
    event = text(payload, "hook_event_name")
    moment, session_id = MOMENTS.get(squash(event)), text(payload, "session_id")
    if moment is None or not session_id:
        return None
    detail, body = snake(event), ""
    if moment is Moment.START:
        detail = text(payload, "source") or detail
        moment = Moment.RESTART if detail == "compact" else moment
    elif moment is Moment.DIALOG:
        body = f"Needs permission to use {text(payload, 'tool_name') or 'a tool'}"
    return Hook(
        moment,
        source,
        session_id,
        title,
        body,
        detail,
        turn_key=text(payload, turn_field),
        subagent=text(payload, "agent_id") if "agent_id" in payload else None,
        prompt=text(payload, "prompt"),
        reply=text(payload, "last_assistant_message") if moment is Moment.STOP else None,
        transcript=text(payload, "transcript_path"),
        cwd=text(payload, "cwd"),
    )


def notification(hook: Hook, payload: Json, kind: str, moments: dict[str, Moment]) -> Hook:
    return replace(
        hook,
        moment=moments.get(kind, Moment.NOTICE),
        title=text(payload, "title") or hook.title,
        body=text(payload, "message") or "Needs your attention",
        detail=kind or hook.detail,
    )


def stop(hook: Hook, tasks: object, crons: object) -> Hook:
    lists = {"background_tasks": tasks, "session_crons": crons}
    counts = {name: str(len(items)) for name, items in lists.items() if isinstance(items, list)}
    if isinstance(tasks, list) and tasks:
        hook = replace(hook, moment=Moment.PAUSE, detail=f"background_tasks:{len(tasks)}")
    return replace(hook, metadata=hook.metadata | counts)


def failure(hook: Hook, error: str, details: str) -> Hook:
    return replace(
        hook, body=details or f"Stopped: {error or 'error'}", detail=error or hook.detail
    )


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


RESUME = Resume(
    "claude --resume",
    valued="--model --permission-mode --effort --fallback-model",
    listed="--allowedTools --allowed-tools --disallowedTools --disallowed-tools --tools --add-dir",
    switches="--dangerously-skip-permissions --allow-dangerously-skip-permissions",
    one_off="-p --print",
)
ANSWERS = Answers(
    context=("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse"),
    title=("SessionStart", "UserPromptSubmit"),
    keep_going=("Stop",),
)
BRAND = Brand(
    "claude",
    TITLE,
    ("claude",),
    directory("CLAUDE_CONFIG_DIR", ".claude"),
    wiring,
    adapt,
    RESUME,
    interrupted_in=interrupted_in,
    answers=ANSWERS,
    programs=("claude",),
    terminal=Terminal(("claude-code",)),
    titles=Titles(
        summary=(
            "claude",
            "-p",
            "--model",
            "haiku",
            "--no-session-persistence",
            "--strict-mcp-config",
            "--tools",
            "",
        )
    ),
    tab_variables=("CLAUDE_CODE_PLUGIN_DIRS",),
    account_variables=("CLAUDE_CONFIG_DIR",),
)
