"""Which open dialogs a hook is about, so that one tool's end cannot close another's.

A dialog's hook seldom has its call's id. So it is tied to the running calls that look like it.
"""

from roostd.core import limits
from roostd.core.agent import Call, Dialog, HookWord, Matter
from roostd.core.hook import Hook, Moment
from roostd.core.workspace import summary


def tie(dialog: Dialog, word: HookWord, hook: Hook) -> None:
    dialog.asker, dialog.vague = _asker(hook), hook.call == Call()
    theirs = (call for asker, call in word.running if asker == dialog.asker)
    dialog.calls = [call for call in theirs if call.may_be(hook.call)] or [hook.call]


def matter_of(dialog: Dialog, word: HookWord, hook: Hook) -> Matter:
    """The hook's own, or else that of the one running call which it can be about."""
    running = [word.matters[call] for call in dialog.calls if call in word.matters]
    if len(running) > 1:
        running = [it for it in running if it.subject and it.subject in hook.body]
    return running[0] if len(running) == 1 and hook.matter == Matter() else hook.matter


def text_of(matter: Matter, body: str) -> str:
    """What a list shows: the hook's words, and what they are for."""
    if matter.kind == "plan":
        return "Asks you to approve its plan"
    if matter.kind == "question" and matter.subject:
        return summary(matter.subject)
    return summary(body if matter.subject in body else f"{body}: {matter.subject}")


def still_open(dialogs: list[Dialog], word: HookWord, hook: Hook) -> list[Dialog]:
    """Follow a hook that shows work, and return the dialogs that it does not close."""
    asker, call = _asker(hook), hook.call
    starts = hook.moment is Moment.TOOL_START
    if starts:
        word.running = [*word.running, (asker, call)][-limits.MAX_RUNNING_CALLS :]
    elif ended := next((it for it in word.running if it[0] == asker and it[1].may_be(call)), None):
        word.running.remove(ended)
    if starts and hook.matter != Matter():
        word.matters[call] = hook.matter
    for over in word.matters.keys() - {it[1] for it in word.running}:
        del word.matters[over]

    def stays(dialog: Dialog) -> bool:
        if dialog.asker != asker or (starts and not dialog.vague):
            return True
        if starts or call == Call():
            return False
        if ended := next((it for it in dialog.calls if it.may_be(call)), None):
            dialog.calls.remove(ended)
        return bool(dialog.calls)

    return [dialog for dialog in dialogs if stays(dialog)]


def _asker(hook: Hook) -> str:
    return "" if hook.subagent is None else f"subagent {hook.subagent}"
