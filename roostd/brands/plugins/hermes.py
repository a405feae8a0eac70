"""Reports Hermes's turns to the roostd tab that it runs in. Elsewhere it does nothing."""

import json
import os
import shutil
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

HOOK_SECONDS = 3
MAX_IDLE_WAIT_SECONDS = 1
MAX_REPLY_CHARS = 200_000
# The daemon knows a reply that was cut by this last line.
CUT_MARK = "[roostd: the rest of this reply was cut]"


def register(context: Any) -> None:
    # So that unwiring leaves nothing behind.
    shutil.rmtree(Path(__file__).with_name("__pycache__"), ignore_errors=True)
    if not (hook := os.environ.get("ROOST_AGENT_HOOK")):
        return
    replies: dict[str, str] = {}

    in_order = ThreadPoolExecutor(max_workers=1)

    def run_hook(fields: dict[str, object]) -> None:
        if fields["type"] in ("stop", "interrupt"):
            _wait_until_idle(context)
        payload = json.dumps(fields, default=str).encode()
        command = [hook, "agent-hook", "hermes"]
        subprocess.run(command, input=payload, capture_output=True, timeout=HOOK_SECONDS)

    def send(event: str, given: dict[str, Any], **fields: object) -> None:
        if _is_the_users(given):
            fields |= {"type": event, "cwd": os.getcwd()}
            fields |= {name: given.get(name) for name in ("session_id", "model")}
            in_order.submit(run_hook, fields)  # An error stays in its future.

    def on_reset(**given: Any) -> None:
        send("session_start", given)

    def on_prompt(**given: Any) -> None:
        send("prompt", given, prompt=given.get("user_message"))

    def on_reply(**given: Any) -> None:
        if _is_the_users(given):
            reply = str(given.get("assistant_response") or "")
            is_long = len(reply) > MAX_REPLY_CHARS
            replies["last"] = f"{reply[:MAX_REPLY_CHARS]}\n{CUT_MARK}" if is_long else reply

    def on_turn_end(**given: Any) -> None:
        reply = replies.pop("last", "") if _is_the_users(given) else ""
        if given.get("interrupted"):
            send("interrupt", given)
        elif given.get("completed"):  # Only the screen says why another turn ended.
            send("stop", given, reply=reply)

    context.register_hook("on_session_reset", on_reset)
    context.register_hook("pre_llm_call", on_prompt)
    context.register_hook("post_llm_call", on_reply)
    context.register_hook("on_session_end", on_turn_end)


def _is_the_users(given: dict[str, Any]) -> bool:
    """Subagents, `/background` tasks and the review after a turn all run these hooks too."""
    return (
        given.get("platform") in ("cli", "tui")
        and not str(given.get("session_id")).startswith("bg_")
        and threading.current_thread().name != "bg-review"
    )


def _wait_until_idle(context: Any) -> None:
    """0.19.0 ends a turn before its input is free, and a prompt in that gap is an interrupt."""
    cli = getattr(getattr(context, "_manager", None), "_cli_ref", None)
    deadline = time.monotonic() + MAX_IDLE_WAIT_SECONDS
    while getattr(cli, "_agent_running", False) and time.monotonic() < deadline:
        time.sleep(0.02)
