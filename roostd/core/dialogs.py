"""Which open dialogs a hook is about, so that one tool's end cannot close another's.

A dialog's hook seldom has its call's id. So it is tied to the running calls that look like it.
"""

from roostd.core import limits
from roostd.core.agent import Call, Dialog, HookWord
from roostd.core.hook import Hook, Moment


def tie(dialog: Dialog, word: HookWord, hook: Hook) -> None:
    dialog.asker, dialog.vague = _asker(hook), hook.call == Call()
    theirs = (call for asker, call in word.running if asker == dialog.asker)
    dialog.calls = [call for call in theirs if call.may_be(hook.call)] or [hook.call]


def still_open(dialogs: list[Dialog], word: HookWord, hook: Hook) -> list[Dialog]:
    """Follow a hook that shows work, and return the dialogs that it does not close."""
    asker, call = _asker(hook), hook.call
    starts = hook.moment is Moment.TOOL_START
    if starts:
        word.running = [*word.running, (asker, call)][-limits.MAX_RUNNING_CALLS :]
    elif ended := next((it for it in word.running if it[0] == asker and it[1].may_be(call)), None):
        word.running.remove(ended)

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
