"""Codex. It has no event for a failed turn, and a Stop with no reply is a turn that succeeded."""

from dataclasses import replace

from roostd.brands import claude
from roostd.brands.answers import Answers
from roostd.brands.base import (
    Brand,
    CodexTrust,
    Json,
    SharedHooks,
    SharedServer,
    Titles,
    Version,
    Wiring,
    directory,
    handler,
    hook_command,
    split_by_version,
    text,
    texts,
)
from roostd.brands.resume import Resume
from roostd.core.hook import Hook, Moment

TITLE = "Codex"

EVENTS = (
    "SessionStart",
    "UserPromptSubmit",
    "PreToolUse",
    "PostToolUse",
    "PermissionRequest",
    "Stop",
)
# Codex caps these at 3 s, and warns at every start if they ask for more.
BRIEF_EVENTS = ("Interrupt", "SessionEnd")
BRIEF_SECONDS = 3
# The oldest version known to have them.
SINCE: dict[str, Version] = dict.fromkeys(BRIEF_EVENTS, (0, 154, 0))


def wiring(version: Version | None) -> tuple[Wiring, ...]:
    command = hook_command("codex")
    handlers = dict.fromkeys(EVENTS, handler(command))
    handlers |= dict.fromkeys(BRIEF_EVENTS, handler(command, BRIEF_SECONDS))
    hooks = SharedHooks(
        "hooks.json", *split_by_version(handlers, SINCE, version or max(SINCE.values()))
    )
    return hooks, CodexTrust("config.toml", hooks)


def adapt(payload: Json, argument: str) -> Hook | None:
    # Claude names its transcript after the session. Codex's may be null.
    is_claudes = text(payload, "transcript_path").endswith(f"/{text(payload, 'session_id')}.jsonl")
    if claude.is_foreign(payload) or is_claudes or "prompt_id" in payload:
        return None
    hook = claude.read_common(payload, "codex", TITLE, "turn_id")
    if hook and hook.moment in (Moment.START, Moment.RESTART):
        return replace(hook, metadata=texts(payload, "model", "permission_mode"))
    return hook


RESUME = Resume(
    "codex resume",
    valued="-m --model -s --sandbox -a --ask-for-approval -p --profile --add-dir",
    switches="--full-auto --yolo --dangerously-bypass-approvals-and-sandbox --oss --no-daemon",
    one_off="exec e review",
)
ANSWERS = Answers(context=claude.ANSWERS.context, keep_going=("Stop",))
BRAND = Brand(
    "codex",
    TITLE,
    ("codex",),
    directory("CODEX_HOME", ".codex"),
    wiring,
    adapt,
    RESUME,
    answers=ANSWERS,
    programs=("codex",),
    shared_server=SharedServer(
        "app-server",
        29,
        "start codex with --no-daemon, or in a new tab with `tab-wiring = on`; or set "
        '`tui.terminal_title = ["thread-id"]` in its config.toml',
    ),
    titles=Titles(server=("codex", "app-server")),
    account_variables=("CODEX_HOME",),
)
