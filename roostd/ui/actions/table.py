"""Every action, once. The keys, the palette, the help, the hints and the manual come from here.

To add one, add a row, and a method of `Commands` that imports its screen only when it runs.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

from roostd.ui.keymap.keymap import Action

if TYPE_CHECKING:
    from roostd.ui.commands import Commands

GROW_STEP = 0.05


def row(
    name: str,
    keys: str,
    label: str,
    run: Callable[["Commands"], object],
    hint: str = "",
    family: str = "",
) -> Action:
    """`keys` has the default keys after the prefix, with spaces between."""
    named = {"space": " ", "page-up": "page up"}
    return Action(name, tuple(named.get(it, it) for it in keys.split()), label, run, hint, family)


def _focus(side: str) -> Action:
    label, family = f"Focus the pane: {side}", "Focus the pane beside"
    return row(f"focus-{side}", side, label, lambda ui: ui.mover.focus_beside(side), family=family)


def _show(nth: int) -> Action:
    label, family = f"Show task {nth} of the list", "Show that task of the list"
    return row(f"tab-{nth}", str(nth), label, lambda ui: ui.mover.show_nth(nth), family=family)


# fmt: off
ACTIONS = (
    row("next-need", "a", "Jump to the next agent that needs you", lambda ui: ui.jump_to_need(),
        "needs you"),
    row("palette", "space :", "Find a tab, host or command", lambda ui: ui.palette(), "palette"),
    row("inbox", "i", "Inbox", lambda ui: ui.inbox(), "inbox"),
    row("search-replies", "f", "Search the agents' replies", lambda ui: ui.search_replies()),
    row("review", "g", "Review this tab's changes", lambda ui: ui.review()),
    row("worktrees", "W", "Worktrees: merge or remove", lambda ui: ui.worktrees()),
    row("ports", "P", "Ports: forward or stop", lambda ui: ui.ports()),
    row("list", "w", "Choose from the list", lambda ui: ui.open_list(), "list"),
    row("new-tab", "c", "New tab here", lambda ui: ui.open_tab(), "new tab"),
    row("new-agent", "N", "New agent", lambda ui: ui.new_agent(), "new agent"),
    row("new-tab-on-host", "C", "New tab on a host", lambda ui: ui.choose_host()),
    row("next-tab", "n", "Next tab or task", lambda ui: ui.mover.step_task(1)),
    row("previous-tab", "p", "Previous tab or task", lambda ui: ui.mover.step_task(-1)),
    row("last-tab", "l", "Last tab or task", lambda ui: ui.mover.show_last()),
    row("rename-tab", ", r", "Rename tab", lambda ui: ui.rename()),
    row("close-tab", "x", "Close tab", lambda ui: ui.closer.close(), "close"),
    row("reopen-tab", "u", "Reopen the last closed tab", lambda ui: ui.reopener.reopen_last()),
    row("choose-closed-tab", "", "Choose a closed tab…", lambda ui: ui.reopener.choose()),
    row("move-tab-up", "<", "Move tab up", lambda ui: ui.move(-1)),
    row("move-tab-down", ">", "Move tab down", lambda ui: ui.move(1)),
    row("move-to-project", "m", "Move tab to a project", lambda ui: ui.move_to_project()),
    row("split-right", "| % v", "Split right", lambda ui: ui.split(side_by_side=True), "split"),
    row("split-down", '- " s', "Split down", lambda ui: ui.split(side_by_side=False)),
    row("join-right", "", "Put a tab beside this one…", lambda ui: ui.join(side_by_side=True)),
    row("join-down", "", "Put a tab below this one…", lambda ui: ui.join(side_by_side=False)),
    row("next-pane", "o", "Next pane", lambda ui: ui.mover.next_pane()),
    row("zoom", "z", "Zoom pane", lambda ui: ui.mover.toggle_zoom()),
    row("grow-pane", "+ =", "Grow pane", lambda ui: ui.stage.arrangement.grow(GROW_STEP)),
    row("shrink-pane", "_", "Shrink pane", lambda ui: ui.stage.arrangement.grow(-GROW_STEP)),
    row("close-pane", "q", "Close pane, and keep its tab",
        lambda ui: ui.mover.leave_task(follow=False)),
    row("break-pane", "!", "Make this pane its own task",
        lambda ui: ui.mover.leave_task(follow=True)),
    row("fit", "F", "Fit the tab to this terminal", lambda ui: ui.mover.fit()),
    row("scrollback", "[ page-up", "Scroll back, select and copy", lambda ui: ui.scroll_back()),
    row("paste", "]", "Paste the last copy", lambda ui: ui.drops.paste_last_copy()),
    row("paste-image", "V", "Paste the clipboard's image", lambda ui: ui.drops.paste_image()),
    row("search-scrollback", "/", "Search the scrollback", lambda ui: ui.search()),
    row("sidebar", "b", "Show or hide the sidebar", lambda ui: ui.mover.toggle_sidebar()),
    row("detach", "d", "Detach", lambda ui: ui.link.loop.stop(), "detach"),
    row("help", "?", "Help", lambda ui: ui.help(), "help"),
    *map(_focus, ("left", "up", "down", "right")),
    *map(_show, range(1, 10)),
    row("new-project", "", "New project", lambda ui: ui.new_project()),
    row("rename-project", "", "Rename project", lambda ui: ui.rename_project()),
    row("agent-hooks", "", "Agent hooks…", lambda ui: ui.ask_about_hooks()),
)
# fmt: on
