"""pi. `plugins/pi.ts` settles its retries, and sends what is left."""

from roostd.brands.base import Brand, Json, Plugin, Version, Wiring, directory, text, texts
from roostd.brands.resume import Resume
from roostd.core.hook import Hook, Moment

TITLE = "pi"

MOMENTS = {
    "session_start": Moment.START,
    "agent_start": Moment.PROMPT,
    "ui_prompt_start": Moment.DIALOG,
    "ui_prompt_end": Moment.ACTIVITY,
    "tool_result": Moment.REMARK,
    "agent_settled": Moment.STOP,
    "session_shutdown": Moment.END,
}
ENDINGS = {"error": Moment.FAILURE, "aborted": Moment.INTERRUPT}


def wiring(version: Version | None) -> tuple[Wiring, ...]:
    return (Plugin("extensions/roostd.ts", "pi.ts"),)


def adapt(payload: Json, argument: str) -> Hook | None:
    event = text(payload, "type")
    if event not in MOMENTS:
        return None
    moment = ENDINGS.get(text(payload, "stopReason"), MOMENTS[event])
    return Hook(
        moment,
        "pi",
        text(payload, "session_id"),
        TITLE,
        body=text(payload, "errorMessage") or text(payload, "title"),
        detail=event,
        metadata=texts(payload, "model"),
        steers=True,
        reply=text(payload, "reply") if moment is Moment.STOP else None,
        transcript=text(payload, "session_file"),
        cwd=text(payload, "cwd"),
        command=tuple(map(str, argv)) if isinstance(argv := payload.get("argv"), list) else (),
    )


RESUME = Resume(
    "pi --session", valued="--provider --model --thinking --tools", switches="--no-tools"
)
BRAND = Brand(
    "pi",
    TITLE,
    (),
    directory("PI_CODING_AGENT_DIR", ".pi/agent"),
    wiring,
    adapt,
    RESUME,
    programs=("pi",),
    account_variables=("PI_CODING_AGENT_DIR",),
)
