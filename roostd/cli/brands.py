"""`roost brand`, for those who write screen rules."""

from pathlib import Path

from roost_protocol.text import one_line
from roostd.cli.refs import resolve
from roostd.cli.verbs import Invocation, option, verb

MAX_WHY_CHARS = 700


@verb("brand screen", option("tab", metavar="TAB"))
def screen(run: Invocation) -> None:
    """Print a tab's screen, with its title and cursor, to save for `explain --file`."""
    saved = run.call("screen.explain", tab_id=resolve(run, run.args.tab))["screen"]
    run.show({"screen": saved}, saved)


@verb(
    "brand explain",
    option("subject", metavar="TAB|BRAND", help="a tab, or with --file a brand"),
    option("--file", type=Path, help="a saved screen, or any text"),
    option("--as", dest="source", metavar="BRAND", help="try this brand's rules on the tab"),
)
def explain(run: Invocation) -> int:
    """Show which screen rule matches, and why each other does not. It exits 1 if none does."""
    args = run.args
    if args.file:
        saved = args.file.read_text("utf-8-sig", errors="replace")
        found = run.call("screen.explain", source=args.subject, screen=saved)
    else:
        found = run.call("screen.explain", tab_id=resolve(run, args.subject), source=args.source)
    if not found["source"]:
        verdict = "No known brand runs there: add its name to a manifest's `programs`, or use --as."
    elif "rule" in found:
        verdict = f"{found['source']} is {found['state']}, by rule `{found['rule']}`."
    else:
        verdict = f"None of {found['source']}'s {len(found['rules'])} screen rules matches."
    lines = [
        f"{'✓' if it['matches'] else '·'} {it['id']} ({it['state']}, {it['region']}): {it['why']}"
        for it in found["rules"]
    ]
    run.show(found, "\n".join(one_line(line, MAX_WHY_CHARS) for line in (verdict, *lines)))
    return 0 if "rule" in found else 1
