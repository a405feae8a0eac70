"""Closing a tab, with a question if that would end a program."""

from functools import partial

from msgspec import ValidationError, convert

from roost_protocol.client import Json
from roost_protocol.text import one_line
from roostd.ui import model
from roostd.ui.keyboard import Keyboard
from roostd.ui.stage import Stage

# Keys wait this long for each answer from the tab's host.
ANSWER_SECONDS = 3.0
MAX_NAMED = 3
MAX_PATH_CHARS = 4096
MAX_NAME_CHARS, MAX_COMMAND_CHARS = 30, 60
NOT_CLOSED = "The tab has not closed"


class Closer:
    def __init__(self, stage: Stage, keyboard: Keyboard) -> None:
        self._stage, self._link, self._keyboard = stage, stage.link, keyboard

    def close(self) -> None:
        """Keys wait meanwhile, so that a `y` that was typed ahead answers the question."""
        if (tab := self._stage.tab) is None:
            return
        from roost_protocol.ops.tabs import Running  # Not at the start, which is slow enough.

        hold, is_decided = self._keyboard.hold(), False

        def decide(warning: str) -> None:
            nonlocal is_decided
            if is_decided:
                return
            is_decided = True
            if warning := _agent_warning(tab) or warning:
                from roostd.ui.dialogs import Confirm

                title = f"Close {model.name_of(tab)[:MAX_NAME_CHARS]}"
                close = partial(self._close, tab["ref"])
                self._stage.dialog = Confirm(title, f"{warning} Close it anyway?", close)
                self._stage.request_draw()
                self._keyboard.release(hold)
            else:
                self._close(tab["ref"], unasked=True)

        def answered(result: Json) -> None:
            try:
                running = convert(result, Running)
            except ValidationError:  # A host's answer is passed on as it came.
                decide(silent)
            else:
                self._stage.follower.directories[tab["ref"]] = running.cwd[:MAX_PATH_CHARS]
                decide(_program_warning(running.programs))

        def refused(code: str, why: str) -> None:
            nonlocal is_decided
            if code == "unknown-op":
                decide(_guessed_warning(tab))
            elif not is_decided:
                is_decided = True
                self._link.say_now(why)
                self._keyboard.drop(hold, NOT_CLOSED)

        silent = f"{tab['host']} has not said whether a program is running."
        self._link.loop.call_later(ANSWER_SECONDS, decide, silent)
        self._link.request("tab.running", answered, refused, tab_id=tab["ref"])

    def _close(self, ref: str, *, unasked: bool = False) -> None:
        def closed() -> None:
            if unasked:
                self._keyboard.ignore_yes()
            self._keyboard.release(hold)

        hold = self._keyboard.hold()
        give_up = partial(self._keyboard.drop, hold, NOT_CLOSED)
        self._stage.follower.on_closed[ref] = closed
        self._link.loop.call_later(ANSWER_SECONDS, give_up)
        self._link.call("tab.close", None, give_up, tab_id=ref)


def _agent_warning(tab: Json) -> str:
    if not tab["hook_active"]:
        return ""
    in_turn = tab["agent_lifecycle"] in ("working", "waiting")
    return f"{tab['ownership']['source']} is {'in the middle of a turn' if in_turn else 'running'}."


def _program_warning(programs: list[str]) -> str:
    names = [f"`{one_line(it, MAX_COMMAND_CHARS)}`" for it in programs[:MAX_NAMED]]
    names += ["more"] * (len(programs) > MAX_NAMED)
    if len(names) > 1:
        return f"{', '.join(names[:-1])} and {names[-1]} are running."
    return f"{names[0]} is running." if names else ""


def _guessed_warning(tab: Json) -> str:
    """A daemon of 0.1.0 knows only what the shell has reported."""
    if tab.get("shell_state") == "at_prompt":
        return ""
    return f"A program may be running: roostd on {tab['host']} is too old to name it."
