"""`roost answer`."""

import time

from roost_protocol import RoostError
from roost_protocol.client import Json
from roost_protocol.ref import Ref
from roostd.cli.refs import resolve
from roostd.cli.verbs import Failure, Invocation, option, usage_error, verb

GONE_STATUS = 3
# A hook tells of a dialog before it is drawn.
DRAW_SECONDS, LOOK_SECONDS = 1.5, 0.1


@verb(
    "answer",
    option("tab", metavar="TAB", help="an id, a title, @AGENT or HOST:ID"),
    option("option", nargs="?", metavar="OPTION", help="its number, its label or its first words"),
    option("--dialog", metavar="ID", help="answer only if this dialog is the one that is open"),
    option("--text", metavar="TEXT", help="for an option that takes text"),
)
def answer(run: Invocation) -> None:
    """Choose an option in an agent's dialog. With no OPTION, show the dialog.

    Exits 3, with nothing chosen, if the dialog has changed, closed or been answered.
    """
    args = run.args
    if args.option is None and args.text is not None:
        raise usage_error("--text needs the OPTION that takes it")
    if args.dialog == "":
        raise usage_error("--dialog is empty; `roost answer TAB` shows the id")
    tab = args.tab if Ref.parse(args.tab).agent_id else resolve(run, args.tab)
    if args.option is None:
        _show(run, tab)
        return
    try:
        done = run.wait(
            "dialog.answer", tab_id=tab, option=args.option, dialog_id=args.dialog, text=args.text
        )
    except RoostError as error:
        if error.code == "dialog-gone":
            raise Failure(error.code, error.message, GONE_STATUS) from None
        if error.code == "unreadable" and (host := run.host or _host_of(tab)):
            here = error.message.replace("`roost attach ", f"`roost attach {host}:")
            raise RoostError(error.code, here) from None
        raise
    chosen = done["option"]
    run.show(done, f"chose {chosen['number']}. {chosen['label']}")


def _host_of(tab: str) -> str:
    return "" if (ref := Ref.parse(tab)).is_local else ref.host


def _show(run: Invocation, tab: str) -> None:
    deadline = time.monotonic() + DRAW_SECONDS
    while True:
        agent = run.call("agent.get", tab_id=tab).get("agent") or {}
        dialogs = [it for it in agent.get("dialogs", []) if run.args.dialog in (None, it["id"])]
        if not dialogs or dialogs[0].get("options") or time.monotonic() > deadline:
            break
        time.sleep(LOOK_SECONDS)
    if not dialogs:
        which = "no such dialog" if run.args.dialog else "no dialog"
        raise Failure("dialog-gone", f"{tab} has {which} open", GONE_STATUS)
    run.show({"dialogs": dialogs}, "\n\n".join(map(_describe, dialogs)))


def _describe(dialog: Json) -> str:
    about = [*map(dialog.get, ("command", "detail")), *dialog.get("paths", []), dialog.get("edit")]
    lines = [f"dialog {dialog['id']} ({dialog['kind']}): {dialog['text']}"]
    # Marked, so that no line of a command can pass for an option.
    lines += [f"  | {line}" for part in about if part for line in part.splitlines()]
    for it in dialog.get("options", []):
        lines.append(f"{it['number']}. {it['label']}" + "  [--text]" * it.get("takes_text", False))
    if why := dialog.get("unreadable"):
        lines.append(f"Answer it in its terminal: {why}.")
    return "\n".join(lines)
