"""`roost diff`."""

import base64
import os
import sys
from collections.abc import Iterator

from roost_protocol.client import Json
from roostd.cli.driving import find
from roostd.cli.verbs import Invocation, option, switch, table, verb

INCOMPLETE = 1
BOLD = "1"
COLOURS = {"+": "32", "-": "31", "@": "36"}


def turn(text: str) -> int:
    """An argument's type. On the wire, 0 is the newest."""
    if text != "last" and not 0 < int(text) < 2**63:
        raise ValueError(text)
    return 0 if text == "last" else int(text)


@verb(
    "diff",
    option("ref", metavar="TAB", help="a tab, which may have closed, or an agent such as @12"),
    option("--turn", type=turn, metavar="N", help="only what changed during turn N, or `last`"),
    switch("--stat", help="list the files and their counts of lines"),
)
def diff(run: Invocation) -> int:
    """Show what an agent has changed. Piped, it is a patch; exit 1 if that is not whole."""
    is_exact = not (run.json or run.args.stat or sys.stdout.isatty())
    chosen = {} if run.args.turn is None else {"turn": run.args.turn}
    ref = find(run, run.args.ref)
    found = run.wait("diff.get", tab_id=ref, stat=run.args.stat, exact=is_exact, **chosen)
    files = found["files"]
    if run.json:
        run.show(found)
        return 0
    if is_exact:
        sys.stdout.buffer.writelines(base64.b64decode(it.get("exact_patch", "")) for it in files)
    elif not run.args.stat:
        sys.stdout.writelines(line for it in files for line in _shown(it.get("patch", "")))
    elif files:
        print(_stat(found))
    sys.stdout.flush()
    cuts = [f"{it['path']} is not shown in full: {it['cut']}" for it in files if "cut" in it]
    notes = [*cuts, *found.get("warnings", ())]
    if others := found.get("shared_with"):
        notes.append(f"this checkout was shared during that turn, with {', '.join(others)}")
    if not files:
        notes.append(f"nothing has changed since {found['base']}")
    for note in notes:
        run.warn(_inert(note))
    return INCOMPLETE if is_exact and (cuts or found.get("unlisted")) else 0


def _inert(text: str) -> str:
    """Spell out what a terminal would act on or hide, since dropping it would hide a change."""
    if text.isprintable():
        return text
    return "".join(it if it.isprintable() or it == "\t" else ascii(it)[1:-1] for it in text)


def _shown(patch: str) -> Iterator[str]:
    in_hunk, has_colour = False, not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    for line in patch.removesuffix("\n").split("\n") if patch else ():
        in_hunk = line.startswith("@@") or (in_hunk and not line.startswith("diff "))
        colour = COLOURS.get(line[:1]) if in_hunk else BOLD
        yield (
            f"\x1b[{colour}m{_inert(line)}\x1b[m\n"
            if colour and has_colour
            else f"{_inert(line)}\n"
        )


def _stat(found: Json) -> str:
    files = found["files"]
    rows = [
        (
            it["status"],
            "-" if "cut" in it else "binary" if it.get("binary") else _lines([it]),
            _inert(" -> ".join(filter(None, (it.get("old_path"), it["path"])))).replace(
                "\t", r"\t"
            ),
        )
        for it in files
    ]
    count = f"{len(files)} file{'s' * (len(files) != 1)}"
    total = f"{count}, {_lines(files)}, since {_inert(found['base'])}"
    return f"{table(('STATUS', 'LINES', 'FILE'), rows)}\n{total}"


def _lines(files: list[Json]) -> str:
    return f"+{sum(it['added'] for it in files)} -{sum(it['removed'] for it in files)}"
