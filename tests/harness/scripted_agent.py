"""A stand-in for an agent: a raw-mode prompt that runs Claude's installed hook command.

Like the real ones, it takes an Enter that arrives with the text, or just after, as part of it.
It says `too soon` for one that comes just after.
Its reply to a prompt is `re: PROMPT`. These prompts do more:

    hold        works until Esc (an interrupt) or Enter
    ask         opens a dialog, and goes on at Enter
    fail        fails
    marks       prints prompt marks, as pi does, then holds
    run CMD     runs a shell command mid-turn
    quit        exits
"""

import json
import os
import subprocess
import sys
import time
import tty
import uuid

COMMAND, *OPTIONS = sys.argv[1:]
SESSION = OPTIONS[OPTIONS.index("--resume") + 1] if "--resume" in OPTIONS else str(uuid.uuid4())
SWALLOW_SECONDS = 0.03
PASTE, PASTE_END = b"\x1b[200~", b"\x1b[201~"


def hook(event, **fields):
    payload = {"session_id": SESSION, "hook_event_name": event, "cwd": os.getcwd(), **fields}
    subprocess.run(
        COMMAND, shell=True, input=json.dumps(payload).encode(), stdout=subprocess.DEVNULL
    )


def say(text):
    os.write(1, text.encode() + b"\r\n")


def read_prompt():
    typed, typed_at = b"", 0
    while data := os.read(0, 65536):
        pasting = typed.count(PASTE) > typed.count(PASTE_END)
        if data != b"\r" or pasting:
            typed, typed_at = typed + data, time.monotonic()
            say(f"> {typed[-80:]!r}")
        elif typed and time.monotonic() - typed_at > SWALLOW_SECONDS:
            text = typed.replace(PASTE, b"").replace(PASTE_END, b"")
            return text.decode().rstrip("\r").replace("\r", "\n")
        elif typed:
            # Said once the moment has passed, so that a fast test cannot fill the screen with it.
            time.sleep(SWALLOW_SECONDS)
            say("too soon")
    return "quit"


def turn(prompt):
    key = {"prompt_id": str(uuid.uuid4())}
    hook("UserPromptSubmit", prompt=prompt, **key)
    if prompt == "fail":
        return hook("StopFailure", error="rate_limit", **key)
    if prompt == "ask":
        hook("PermissionRequest", tool_name="Bash", **key)
    if prompt == "marks":
        say("\x1b]133;A\x07\x1b]133;B\x07")
    if prompt.startswith("run "):
        subprocess.run(prompt[4:], shell=True)
    if prompt in ("hold", "ask", "marks"):
        say("holding")
        if os.read(0, 1) == b"\x1b":
            return hook("Interrupt", **key)
    say(f"re: {prompt[:60]!r}")
    return hook("Stop", last_assistant_message=f"re: {prompt}", **key)


hook("SessionStart", source="startup")
if "-p" in OPTIONS:
    turn("nested")
else:
    tty.setcbreak(0)
    mode = tty.tcgetattr(0)
    mode[tty.IFLAG] &= ~tty.ICRNL
    tty.tcsetattr(0, tty.TCSANOW, mode)
    say(f"\x1b[?2004hagent {os.getpid()} ready {' '.join(OPTIONS)}")
    while (text := read_prompt()) != "quit":
        turn(text)
hook("SessionEnd")
