"""The rows of the list of worktrees, and the words about one. Branches and paths are untrusted."""

import os
from typing import Any

from roost_protocol.ref import LOCAL
from roost_protocol.text import one_line
from roostd.ui import model
from roostd.ui.inbox import detail
from roostd.ui.widgets import row
from roostd.ui.worktrees.listing import Tree

WORDY_COLUMNS = 90
MAX_BRANCH_COLUMNS = 40


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def name_of(tree: Tree) -> str:
    return detail.spelled_out(tree.branch or f"(detached) {os.path.basename(tree.facts['path'])}")


def list_rows(
    trees: list[Tree], current: Tree | None, fleet: model.Fleet, width: int
) -> list[tuple[Tree | None, Any]]:
    """Each row with its worktree, under a heading for each repository."""
    rows: list[tuple[Tree | None, Any]] = []
    names = min(max((len(name_of(tree)) for tree in trees), default=0), MAX_BRANCH_COLUMNS)
    for before, tree in zip([None, *trees], trees, strict=False):
        if before is None or before[:2] != tree[:2]:
            host = ("dim", " " if tree.host == LOCAL else f" {tree.host}:")
            name = detail.spelled_out(os.path.basename(tree.repository))
            rows.append((None, row([host, ("bold", name)])))
        rows.append(
            (tree, _summary(tree, tree is current, fleet, names * (width >= WORDY_COLUMNS)))
        )
    return rows


def _summary(tree: Tree, selected: bool, fleet: model.Fleet, name_columns: int) -> Any:
    """With no `name_columns` it is in marks alone."""
    facts, wordy = tree.facts, bool(name_columns)
    tabs = [fleet.tabs[ref] for ref in tree.tabs if ref in fleet.tabs]
    tabs.sort(key=lambda tab: not tab["hook_active"])
    style, mark = model.mark_of(tabs[0]) if tabs else ("", " ")
    left = [("accent", "▎" if selected else " "), (style, f" {mark} ")]
    left.append(("bold" * selected, name_of(tree).ljust(name_columns)))
    conflicts = one_line(", ".join(facts["conflicts"]), 60)
    sizes = [
        ("finished", f" ↑{facts['ahead']}" * bool(facts["ahead"])),
        ("dim", f" ↓{facts['behind']}" * bool(facts["behind"])),
        ("waiting", f" *{facts['unsaved']}{' unsaved' * wordy}" * bool(facts["unsaved"])),
        ("failed", f" ⚠{f' conflicts with {conflicts}' * wordy}" * bool(conflicts)),
    ]
    if wordy:
        agents = ("dim", f"  {one_line(', '.join(facts['agents']), 60)}")
        return row([*left, ("", " "), *sizes, agents], base="selected" * selected)
    return row(left, [*sizes, ("", " ")], "selected" * selected)


def about(tree: Tree, width: int) -> list[detail.Styled]:
    facts = tree.facts
    said = []
    if facts["base"] and facts["base"] != tree.branch:
        apart = f"{count(facts['ahead'], 'commit')} ahead of {facts['base']}"
        said.append((f"{apart}, {facts['behind']} behind", ""))
    if facts["unsaved"]:
        said.append((f"{count(facts['unsaved'], 'file')} not committed", "waiting"))
    if facts["conflicts"]:
        said.append((f"Would conflict with {', '.join(facts['conflicts'])}", "failed"))
    if facts["agents"]:
        said.append((f"Agents: {', '.join(facts['agents'])}", ""))
    if tree.tabs:
        said.append((f"Tabs: {', '.join(tree.tabs)}", "dim"))
    rows = [it for words, style in said for it in detail.prose(words, width, style)]
    return rows + detail.code(detail.spelled_out(facts["path"]), width, "dim")
