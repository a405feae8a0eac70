"""`roost inbox`."""

import shlex
import time

from roost_protocol import RoostError
from roost_protocol.client import Json
from roost_protocol.ref import Ref
from roost_protocol.times import ago, reset_of
from roostd.cli.refs import resolve
from roostd.cli.verbs import Invocation, option, switch, table, verb

MAX_SHOWN_LINES = 8
INDENT = "    "


@verb("inbox", switch("--all", help="also show what was recently seen or settled"))
def inbox(run: Invocation) -> None:
    """List what needs you, on all hosts: dialogs first, and finished turns last."""
    listed = run.call("inbox.list", all_hosts=not run.host, history=run.args.all)
    items, now = listed["items"], time.time()
    header = ("TAB", "KIND", "AGO", "AGENT", "TITLE", "WHAT")
    heading, *rows = table(header, [_row(item, now) for item in items]).split("\n")
    lines = [heading]
    for item, row in zip(items, rows, strict=True):
        lines += [row, *(INDENT + line for line in _details(item))]
    run.show({"items": items}, "\n".join(lines) if items else "Nothing needs you.")
    for warning in listed.get("warnings", []):
        run.warn(warning)


@verb(
    "inbox seen",
    option("what", nargs="*", metavar="TAB", help="a tab, @AGENT, or an item's id"),
    switch("--all", help="every item but the dialogs"),
)
def seen(run: Invocation) -> None:
    """Take items out of the inbox, or dismiss a death. This answers no dialog."""
    if bool(run.args.what) == run.args.all:
        raise RoostError("usage", "name the tabs whose items you have seen, or give --all")
    items = run.call("inbox.list", all_hosts=not run.host)["items"]
    chosen = [it for it in items if run.args.all and it["kind"] != "dialog" and "stale" not in it]
    for name in run.args.what:
        found = [
            it for it in items if name in (it["id"], it["ref"], it.get("agent"), it.get("title"))
        ]
        if not found and not Ref.parse(name).agent_id:
            ref = resolve(run, name)
            found = [it for it in items if it["ref"] == ref]
        if not found:
            raise RoostError("not-found", f"the inbox has nothing of {name!r}; see `roost inbox`")
        chosen += found
    for item in chosen:
        run.call("inbox.seen", item_id=item["id"])
    run.show({"seen": [item["id"] for item in chosen]})


def _row(item: Json, now: float) -> tuple[str, ...]:
    note = item.get("closed") or "stale" * item.get("stale", False)
    text = item["text"]
    if item.get("reply") and not item.get("closed") and item["kind"] == "done":
        text = "Replied:"
    if reset := "limit" in item and reset_of(item["limit"], now):
        text = f"{text} ({reset})"
    kind = item["kind"] + f" ({note})" * bool(note)
    return (
        item["ref"],
        kind,
        ago(now - item["at"]),
        item.get("source", ""),
        item.get("title", ""),
        text,
    )


def _details(item: Json) -> list[str]:
    ref = shlex.quote(item["ref"])
    agent = shlex.quote(item.get("agent") or item["ref"])
    if item.get("closed") or item.get("stale"):
        return []
    if dialog := item.get("dialog"):
        return _dialog_lines(dialog, ref)
    if offer := item.get("resume_offer"):
        return [f"$ {offer['command']}"]
    if item["kind"] == "died":
        return [f"roost resume {agent}, roost read {agent}, or roost inbox seen {agent}"]
    lines: list[str] = item.get("reply", "").strip().splitlines()
    more = [f"… roost read {agent} --turn {item['turn']}"] if lines[MAX_SHOWN_LINES:] else []
    return lines[:MAX_SHOWN_LINES] + more


def _dialog_lines(dialog: Json, ref: str) -> list[str]:
    """Whole, since a command's last line matters as much as its first."""
    command = dialog.get("command", "").splitlines()
    lines = [("  " if at else "$ ") + line for at, line in enumerate(command)]
    for part in (*dialog.get("paths", []), dialog.get("edit", ""), dialog.get("detail", "")):
        # Marked, so that a plan's numbered steps cannot pass for options.
        lines += [f"| {line}" for line in part.splitlines()]
    if not dialog.get("options"):
        why = dialog.get("unreadable") or "its options could not be read"
        return [*lines, f"{why}; see `roost attach {ref}`"]
    lines += [f"{it['number']}. {it['label']}" for it in dialog["options"]]
    return [*lines, f"roost answer {ref} OPTION --dialog {shlex.quote(dialog['id'])}"]
