"""A stand-in for an agent that draws a screen of its own, and does things at awkward moments.

It replies `re: PROMPT`, and logs what reached it. With a seed it opens dialogs, starts turns and
dies at random. SIGUSR1 starts a turn of its own. These words act as soon as they are in its box:

    @menu       a menu, whose hook comes 150 ms later
    @silent     a menu with no hook
    @question   a yes-or-no question with no hook
    @own        a turn of its own
    @long       a turn of its own, until SIGHUP
    @asleep     it leaves the first Enter unread, and reads nothing until SIGHUP
    @deaf       the first Enter is dropped
    @stall      after Enter it is silent for a while, then opens a menu
    @buttons    a dialog of no known shape
    @late       the first Enter is dropped, and opens such a dialog

With RESTLESS_BOX set, its input box is ruled, and keeps the cursor while a menu is drawn `above`
or `below` it. Then SIGUSR2 opens a menu, and a `/` lists completions.

The user's keys differ from a sender's, so that the log can tell them apart: F5 closes a dialog,
and Enter comes in the kitty protocol.
"""

import json
import os
import random
import re
import select
import signal
import subprocess
import sys
import time
import tty
import uuid

COMMAND, LOG, *SEED = sys.argv[1:]
CHANCE = random.Random(SEED[0]) if SEED else None
MENU = ["Do you want to proceed?", "❯ 1. Yes", "  2. No"]
BUTTONS = ["Bash wants to run: make", "[ Allow ]  [ Deny ]"]
COMPLETIONS = ["❯ /cost     What has this cost?", "  /clear    Asks first", "            (y/n)"]
SIDE, RULE = os.environ.get("RESTLESS_BOX"), "─" * 40
KEY = re.compile(r"\x1b\[[0-9;]*[~a-zA-Z]|[^\x00-\x1f\x7f]+|.", re.DOTALL)
USERS_ENTER, CLOSE_DIALOG, PASTE = "\x1b[13u", "\x1b[15~", "\x1b[200~"
# The terminal's answer to this shows that it has seen all that was drawn before.
QUERY, ANSWER = "\x1b[5n", "\x1b[0n"
OWN_PROMPT = "<task-notification>done</task-notification>"


def log(what, text=""):
    with open(LOG, "a") as file:
        print(json.dumps([what, text]), file=file)


def wait_to_be_woken():
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGHUP])
    log("asleep")
    signal.sigwait([signal.SIGHUP])
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGHUP])


class Agent:
    def __init__(self):
        self.session, self.turn_key = str(uuid.uuid4()), ""
        self.history, self.box, self.done_words = [f"agent {os.getpid()} ready"], "", set()
        self.dialog, self.dialog_is_seen, self.is_reported, self.hook_at = [], False, False, None
        self.owes_a_turn = self.owes_a_menu = False

    def hook(self, event, **fields):
        payload = {"session_id": self.session, "hook_event_name": event, **fields}
        data = json.dumps(payload | {"prompt_id": self.turn_key}).encode()
        subprocess.run(COMMAND, shell=True, input=data, stdout=subprocess.DEVNULL)

    def boxed(self):
        """The rows, and the escape that puts the cursor in the box."""
        above = "\n".join(self.history).split("\n")[-8:]
        if self.dialog == BUTTONS:
            return [*above, *BUTTONS], ""
        box = f"❯ {self.box}".replace("\n", "\n  ").split("\n")
        beside = self.dialog or (COMPLETIONS if self.box.startswith("/") else [])
        rows = [*above, *(beside if SIDE == "above" else []), RULE, *box]
        cursor = f"\x1b[{len(rows)};{len(box[-1]) + 1}H"
        return [*rows, RULE, *(beside if SIDE == "below" else [])], cursor

    def draw(self, then=""):
        plain = [*self.history[-8:], f"you: {self.box[-400:]}", *self.dialog]
        lines, cursor = self.boxed() if SIDE else (plain, "")
        rows = "\n".join(lines) + cursor
        os.write(1, ("\x1b[H\x1b[2J" + rows.replace("\n", "\r\n") + then).encode())

    def turn(self, prompt, work=lambda: None):
        self.turn_key = str(uuid.uuid4())
        self.hook("UserPromptSubmit", prompt=" ".join(prompt.split()))
        work()
        self.history.append(f"re: {prompt[:300]}")
        self.draw()
        self.hook("Stop", last_assistant_message=f"re: {prompt}")

    def open_dialog(self, rows, hook_after=None):
        self.dialog, self.dialog_is_seen, self.is_reported = rows, False, False
        self.hook_at = None if hook_after is None else time.monotonic() + hook_after
        self.draw(QUERY)
        log("dialog")

    def is_new(self, word):
        found = word in self.box and word not in self.done_words
        self.done_words |= {word} if found else set()
        return found

    def take(self, key):
        if key == ANSWER:
            self.dialog_is_seen = True
        elif self.dialog and key == CLOSE_DIALOG:
            self.dialog, self.hook_at = [], None
            if self.is_reported:
                self.hook("Stop", last_assistant_message="allowed")
        elif self.dialog and key == "\r":
            log("answered" if self.dialog_is_seen else "answered unseen")
        elif self.dialog and self.dialog_is_seen:
            log("at the dialog", key)
        elif key in ("\r", USERS_ENTER):
            self.submit(by_user=key == USERS_ENTER)
        elif key in ("\x15", "\x7f"):
            self.box = self.box[:-1] if key == "\x7f" else ""
        elif key == "\x1b[A" and len(self.history) > 1:
            self.box = "recalled"
        elif key == PASTE and self.box:
            log("glued", self.box)
        elif key == "\n" or key >= " ":
            self.box += key

    def submit(self, *, by_user):
        if not self.box or self.dialog or self.is_new("@deaf"):
            return
        if self.is_new("@late"):
            self.open_dialog(BUTTONS)
            return
        prompt, self.box, self.done_words = self.box, "", set()
        log("user's prompt" if by_user else "prompt", prompt)
        if "@stall" in prompt:
            time.sleep(2)
            self.hook("UserPromptSubmit", prompt=prompt)
            self.open_dialog(MENU)
        elif prompt == "/clear":
            self.hook("SessionEnd", reason="clear")
            self.session = str(uuid.uuid4())
            self.hook("SessionStart", source="clear")
        elif not prompt.startswith("/"):
            self.turn(prompt)

    def act(self, odds):
        whim = CHANCE.randrange(9) if CHANCE and CHANCE.random() < odds else None
        if self.dialog:
            if self.hook_at and time.monotonic() > self.hook_at:
                self.hook_at, self.is_reported, self.turn_key = None, True, str(uuid.uuid4())
                self.hook("PermissionRequest", tool_name="Bash")
        elif self.is_new("@menu") or whim in (0, 1):
            self.open_dialog(MENU, hook_after=0.15)
        elif self.is_new("@silent") or whim in (2, 3):
            self.open_dialog(MENU)
        elif self.owes_a_menu:
            self.owes_a_menu = False
            self.open_dialog(MENU)
        elif self.is_new("@buttons"):
            self.open_dialog(BUTTONS)
        elif self.is_new("@question"):
            self.open_dialog(["Run it? (y/n)"])
        elif self.is_new("@own") or self.owes_a_turn or whim in (4, 5, 6, 7):
            self.owes_a_turn = False
            self.turn(OWN_PROMPT, lambda: time.sleep(0.3))
        elif self.is_new("@long"):
            self.turn(OWN_PROMPT, wait_to_be_woken)
        elif self.is_new("@asleep"):
            select.select([0], [], [])
            wait_to_be_woken()
        elif whim == 8:
            os.kill(os.getpid(), signal.SIGKILL)

    def run(self):
        signal.signal(signal.SIGUSR1, lambda *_: setattr(self, "owes_a_turn", True))
        signal.signal(signal.SIGUSR2, lambda *_: setattr(self, "owes_a_menu", True))
        tty.setraw(0)
        self.draw("\x1b[?2004h")
        self.hook("SessionStart", source="startup")
        while True:
            if was_typed_in := bool(select.select([0], [], [], 0.03)[0]):
                for key in KEY.findall(os.read(0, 65536).decode()):
                    self.take(key)
                self.draw()
            self.act(0.1 if was_typed_in else 0.01)


Agent().run()
