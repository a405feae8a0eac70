"""Everything that the user can do, by its key after the prefix or from the palette."""

import os
import time
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from roost_protocol.client import Json
from roost_protocol.ref import Ref
from roost_protocol.times import ago
from roostd.system.user import current_or_home
from roostd.ui import layout, model, onboarding
from roostd.ui.dialogs import Choice, Confirm, Page, Picker, Prompt

if TYPE_CHECKING:
    from roostd.ui.app import App

GROW_STEP = 0.05


class Command(NamedTuple):
    # The first key is the one that is shown.
    keys: tuple[str, ...]
    label: str
    run: Callable[["App"], object]


def jump_to_need(app: "App") -> None:
    refs, focus = [tab["ref"] for tab in app.fleet.needy()], app.arrangement.focus
    if refs:
        app.show(refs[(refs.index(focus) + 1) % len(refs) if focus in refs else 0])
    else:
        app.say("Nobody needs you.", "finished")


def open_tab(
    app: "App", host: str | None = None, then: Callable[[str], None] | None = None
) -> None:
    """In the focused tab's directory and project, or on another host in its first project."""
    tab = app.tab
    host = host or (tab["host"] if tab else "local")
    prefix, area = "" if host == "local" else f"{host}:", app.view.main_rect()
    where: Json = {"project_id": f"{prefix}0", "cwd": "" if prefix else current_or_home()}
    if tab and tab["host"] == host:
        where = {"project_id": prefix + tab["project_id"], "cwd_from_tab": tab["ref"]}
    size = (area.width, area.height - 1)

    def opened(result: Json) -> None:
        ref = prefix + result["tab"]["id"]
        app.sizes[ref] = size
        app.expect(ref)
        (then or app.show)(ref)
        app.tab_opened(opening, ref)

    opening = app.hold_keys_for_tab()
    failed = partial(app.tab_failed, opening)
    app.link.call("tab.open", opened, failed, cols=size[0], rows=size[1], activate=False, **where)


def new_tab_choices(app: "App", then: Callable[[str], None] | None = None) -> list[Choice]:
    here = Ref.parse(app.arrangement.focus).host
    machines = sorted(
        (m for m in app.fleet.machines.values() if not m.trouble), key=lambda m: m.label != here
    )
    return [
        Choice(f"New tab on {m.label}", partial(open_tab, app, m.label, then), mark=("accent", "+"))
        for m in machines
    ]


def tab_choices(tabs: list[Json], act: Callable[[str], None]) -> list[Choice]:
    return [
        Choice(
            model.name_of(tab),
            partial(act, tab["ref"]),
            tab["ref"],
            model.mark_of(tab),
            model.doing(tab) or tab["project"],
        )
        for tab in tabs
    ]


def split(app: "App", *, side_by_side: bool) -> None:
    def place(ref: str) -> None:
        app.arrangement.split(ref, side_by_side=side_by_side)
        app.show(ref)

    others = [tab for ref, tab in app.fleet.tabs.items() if ref not in app.arrangement.refs()]
    title = "Split right" if side_by_side else "Split down"
    app.dialog = Picker(title, new_tab_choices(app, place) + tab_choices(others, place))


def unsplit(app: "App") -> None:
    if len(app.arrangement.refs()) > 1:
        app.arrangement.remove(app.arrangement.focus)


def focus_beside(app: "App", direction: str) -> None:
    placed, focus = app.view.places(), app.arrangement.focus
    if focus in placed and (ref := layout.neighbour(placed, focus, direction)):
        app.show(ref)


def focus_next_pane(app: "App") -> None:
    if refs := app.arrangement.refs():
        app.show(refs[(refs.index(app.arrangement.focus) + 1) % len(refs)])


def step(app: "App", by: int) -> None:
    if ref := app.fleet.step(app.arrangement.focus, by):
        app.show(ref)


def rename(app: "App") -> None:
    if tab := app.tab:
        named = tab["title"] if tab["user_titled"] else ""
        app.dialog = Prompt(
            "Rename tab",
            named,
            lambda title: app.link.call("tab.set_title", tab_id=tab["ref"], title=title),
        )


def project_ref(tab: Json) -> str:
    return str(tab["ref"].removesuffix(tab["id"]) + tab["project_id"])


def rename_project(app: "App") -> None:
    if tab := app.tab:
        app.dialog = Prompt(
            "Rename project",
            tab["project"],
            lambda name: app.link.call("project.rename", project_id=project_ref(tab), name=name),
        )


def new_project(app: "App") -> None:
    def created(result: Json) -> None:
        app.link.call("tab.open", opened, project_id=result["project"]["id"], activate=False)

    def opened(result: Json) -> None:
        app.expect(result["tab"]["id"])
        app.show(result["tab"]["id"])

    def create(path: str) -> None:
        cwd = os.path.normpath(os.path.join(current_or_home(), os.path.expanduser(path)))
        if os.path.isdir(cwd):
            app.link.call("project.ensure", created, name=os.path.basename(cwd) or cwd, cwd=cwd)
        else:
            app.say(f"{cwd} is not a directory on this machine.", "failed")

    here = app.tab["cwd"] if app.tab and app.tab["host"] == "local" else current_or_home()
    app.dialog = Prompt("New project in", here, create)


def close(app: "App") -> None:
    if tab := app.tab:
        act = partial(app.link.call, "tab.close", tab_id=tab["ref"])
        if tab["hook_active"] and tab["agent_lifecycle"] in ("working", "waiting"):
            question = f"{tab['ownership']['source']} is in the middle of a turn. Close it anyway?"
            app.dialog = Confirm(f"Close {model.name_of(tab)[:30]}", question, act)
        else:
            act()


def move(app: "App", by: int) -> None:
    if tab := app.tab:
        order = [
            other["id"]
            for other in app.fleet.tabs.values()
            if project_ref(other) == project_ref(tab)
        ]
        at = order.index(tab["id"])
        order.insert(max(at + by, 0), order.pop(at))
        app.link.call("tab.reorder", project_id=project_ref(tab), tab_ids=order)


def inbox(app: "App") -> None:
    choices = [
        Choice(
            model.name_of(tab),
            partial(app.show, tab["ref"]),
            ago(time.time() - alert["at"]),
            model.mark_of(tab),
            alert["body"] or alert["title"],
        )
        for tab in app.fleet.inbox()
        for alert in [tab["notification"]]
    ]
    app.dialog = Picker("Inbox", choices, "No unseen alerts.")


def palette(app: "App") -> None:
    actions = [
        Choice(c.label, partial(c.run, app), key_label(c)) for c in COMMANDS if c.run is not palette
    ]
    hosts = new_tab_choices(app) if len(app.fleet.machines) > 1 else []
    for machine in list(app.fleet.machines.values())[1:]:
        verb = "connect" if machine.trouble else "disconnect"
        lent = {"auth_sock": os.environ.get("SSH_AUTH_SOCK")} if machine.trouble else {}
        act = partial(app.link.call, f"host.{verb}", id=machine.label, **lent)
        hosts.append(
            Choice(f"{verb.capitalize()} {machine.label}", act, "host", detail=machine.trouble)
        )
    needy = app.fleet.needy()
    tabs = needy + [tab for tab in app.fleet.tabs.values() if tab not in needy]
    app.dialog = Picker("Go to", tab_choices(tabs, app.show) + actions + hosts)


def show_help(app: "App") -> None:
    keys = [(key_label(command), command.label) for command in COMMANDS if command.keys]
    keys += [
        ("←↑↓→", "Focus the pane beside"),
        ("1-9", "Show that tab of the list"),
        (app.prefix_label, "Send the prefix itself"),
    ]
    marks = [
        part
        for state, mark in model.MARKS.items()
        if state != "inactive"
        for part in ((state, f"{mark} "), ("dim", f"{state}  "))
    ]
    lines = [[("bold accent", f"{key:>7}  "), ("", label)] for key, label in keys]
    app.dialog = Page(f"Keys: {app.prefix_label}, then", [*lines, [], marks])


def key_label(command: Command) -> str:
    return command.keys[0].replace(" ", "space") if command.keys else ""


def toggle(app: "App", name: str) -> None:
    setattr(app.arrangement, name, not getattr(app.arrangement, name))


COMMANDS = (
    Command(("a",), "Jump to the next agent that needs you", jump_to_need),
    Command((" ", ":"), "Find a tab, host or command", palette),
    Command(("i",), "Inbox of alerts", inbox),
    Command(("w",), "Choose from the list", lambda app: app.open_list()),
    Command(("c",), "New tab here", open_tab),
    Command(
        ("C",),
        "New tab on a host",
        lambda app: app.open_dialog(Picker("New tab", new_tab_choices(app))),
    ),
    Command(("n",), "Next tab", partial(step, by=1)),
    Command(("p",), "Previous tab", partial(step, by=-1)),
    Command((",", "r"), "Rename tab", rename),
    Command(("x",), "Close tab", close),
    Command(("<",), "Move tab up", partial(move, by=-1)),
    Command((">",), "Move tab down", partial(move, by=1)),
    Command(("|", "%", "v"), "Split right", partial(split, side_by_side=True)),
    Command(("-", '"', "s"), "Split down", partial(split, side_by_side=False)),
    Command(("o",), "Next pane", focus_next_pane),
    Command(("z",), "Zoom pane", partial(toggle, name="zoomed")),
    Command(("+", "="), "Grow pane", lambda app: app.arrangement.grow(GROW_STEP)),
    Command(("_",), "Shrink pane", lambda app: app.arrangement.grow(-GROW_STEP)),
    Command(("q",), "Close pane, and keep its tab", unsplit),
    Command(("[", "page up"), "Scroll back, select and copy", lambda app: app.open_scrollback()),
    Command(("/",), "Search the scrollback", lambda app: app.controls.ask_search()),
    Command(("b",), "Show or hide the sidebar", partial(toggle, name="sidebar")),
    Command(("d",), "Detach", lambda app: app.quit()),
    Command(("?",), "Help", show_help),
    Command((), "New project", new_project),
    Command((), "Rename project", rename_project),
    Command((), "Agent hooks…", partial(onboarding.ask_consent, again=True)),
)


def run_key(app: "App", key: str) -> None:
    refs = list(app.fleet.tabs)
    if key in ("left", "right", "up", "down"):
        focus_beside(app, key)
    elif key in list("123456789")[: len(refs)]:
        app.show(refs[int(key) - 1])
    elif command := next((command for command in COMMANDS if key in command.keys), None):
        command.run(app)
