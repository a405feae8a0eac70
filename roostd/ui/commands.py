"""Everything that the user can do, by its key after the prefix or from the palette.

Dialogs are imported as they open: they load urwid, which takes as long as the rest of the start.
"""

import os
from functools import cached_property, partial
from typing import TYPE_CHECKING

from roost_protocol.client import Json
from roost_protocol.ref import LOCAL, Ref
from roostd.system.user import current_or_home
from roostd.ui import model
from roostd.ui.arranging.closing import Closer
from roostd.ui.arranging.moving import Mover
from roostd.ui.arranging.opening import Opening, Place
from roostd.ui.arranging.reopening import Reopener
from roostd.ui.inbox.desk import Desk
from roostd.ui.keyboard import Keyboard
from roostd.ui.keymap.keymap import Keymap
from roostd.ui.onboarding import Onboarding
from roostd.ui.stage import Stage
from roostd.ui.toasts import Toasts
from roostd.ui.uploads.drops import Drops

if TYPE_CHECKING:
    from roostd.ui.dialogs import Choice
    from roostd.ui.new_agent.launcher import Launcher
    from roostd.ui.own_commands import OwnCommands
    from roostd.ui.review.screen import Reviews


class Commands:
    def __init__(self, stage: Stage, toasts: Toasts, keyboard: Keyboard, keymap: Keymap) -> None:
        self.stage, self.toasts, self.link, self.keymap = stage, toasts, stage.link, keymap
        self._keyboard = keyboard
        self.mover, self.closer = Mover(stage, toasts), Closer(stage, keyboard)
        self.reopener = Reopener(stage, toasts, keyboard)
        self._launcher: Launcher | None = None
        self.drops = Drops(stage, toasts)
        self.desk = Desk(stage, toasts, self.open_review)

    def run(self, name: str) -> None:
        self.keymap.actions[name].run(self)

    def launch(self, where: str, command: str) -> None:
        """One of the user's own commands. `where` is the word before it in config.conf."""
        from roostd.ui.own_commands import tab_argv

        if where == "run":
            self._own_commands.run(command)
        elif where == "tab":
            self.open_tab(argv=tab_argv(command, self.stage.tab))
        elif self.mover.check_room():
            place = self.mover.placer(side_by_side=True)
            self.open_tab(place=place, argv=tab_argv(command, self.stage.tab))

    @cached_property
    def _own_commands(self) -> "OwnCommands":
        from roostd.ui.own_commands import OwnCommands

        return OwnCommands(self.stage, self.toasts)

    def ask_about_hooks(self) -> None:
        Onboarding(self.stage, self.toasts).ask_consent(again=True)

    def go_to(self, ref: str) -> None:
        """An agent whose tab has closed is only in the inbox."""
        if self.link.fleet.has_place(ref):
            self.stage.show(ref)
        else:
            self.stage.jumped_to = ref
            self.inbox(ref)

    def jump_to_need(self) -> None:
        fleet, focus, last = self.link.fleet, self.stage.arrangement.focus, self.stage.jumped_to
        if calling := fleet.calling():
            # A jump to an agent with no tab of its own does not move the focus to it.
            shown_in = fleet.rows.get(last, {}).get("tab_ref", "")
            start = last if last and last not in fleet.tabs and shown_in in ("", focus) else focus
            self.go_to(model.step(calling, start, 1))
        else:
            self.toasts.say("Nobody needs you.", "finished")

    def ports(self) -> None:
        from roostd.ui.ports import Ports

        Ports(self.stage, self.toasts).open()

    def open_list(self) -> None:
        self.stage.listing = self.stage.arrangement.focus

    def open_tab(self, host: str | None = None, place: Place | None = None, **more: object) -> None:
        """In the focused tab's directory and project, or on another host in its first project."""
        tab = self.stage.tab
        host = host or (tab["host"] if tab else LOCAL)
        params: Json = {"project_id": "0", **more}
        if tab and tab["host"] == host:
            params |= {"project_id": tab["project_id"], "cwd_from_tab": tab["ref"]}
        elif host == LOCAL:
            params["cwd"] = current_or_home()
        Opening(self.stage, self._keyboard, host, place or self.stage.show).open(**params)

    def choose_host(self) -> None:
        from roostd.ui.dialogs import Picker

        self.stage.dialog = Picker("New tab", self._new_tab_choices())

    def split(self, *, side_by_side: bool) -> None:
        if self.mover.check_room():
            self.open_tab(place=self.mover.placer(side_by_side=side_by_side))

    def join(self, *, side_by_side: bool) -> None:
        from roostd.ui.dialogs import Picker

        if self.mover.check_room():
            place, shown = (
                self.mover.placer(side_by_side=side_by_side),
                self.stage.arrangement.refs(),
            )
            others = [tab for ref, tab in self.link.fleet.tabs.items() if ref not in shown]
            choices = [_tab_choice(tab, place) for tab in others] + self._new_tab_choices(place)
            self.stage.dialog = Picker("Put beside" if side_by_side else "Put below", choices)

    def rename(self) -> None:
        from roostd.ui.dialogs import Prompt

        if tab := self.stage.tab:
            call = partial(self.link.call, "tab.set_title", tab_id=tab["ref"])
            named = tab["title"] if tab["user_titled"] else ""
            self.stage.dialog = Prompt("Rename tab", named, lambda title: call(title=title))

    def rename_project(self) -> None:
        from roostd.ui.dialogs import Prompt

        if tab := self.stage.tab:
            call = partial(self.link.call, "project.rename", project_id=_project_of(tab))
            self.stage.dialog = Prompt("Rename project", tab["project"], lambda to: call(name=to))

    def new_agent(self) -> None:
        from roostd.ui.new_agent.form import Form
        from roostd.ui.new_agent.launcher import Launcher

        self._launcher = self._launcher or Launcher(self.stage, self.toasts)
        self.stage.dialog = Form(self.stage, self._launcher)

    def unsent_prompts(self) -> list[str]:
        first_ones = self._launcher.unsent_prompts() if self._launcher else []
        return self.desk.unsent_prompts() + first_ones

    def move_to_project(self) -> None:
        from roostd.ui.moving import choose_project

        if tab := self.stage.tab:
            choose_project(self.stage, tab)

    def new_project(self) -> None:
        from roostd.ui.dialogs import Prompt

        def create(path: str) -> None:
            cwd = os.path.normpath(os.path.join(current_or_home(), os.path.expanduser(path)))
            if os.path.isdir(cwd):
                self.link.call("project.ensure", made, name=os.path.basename(cwd) or cwd, cwd=cwd)
            else:
                self.toasts.say(f"{cwd} is not a directory on this machine.", "failed")

        def made(result: Json) -> None:
            Opening(self.stage, self._keyboard, LOCAL, self.stage.show).open(
                result["project"]["id"]
            )

        tab = self.stage.tab
        here = tab["cwd"] if tab and tab["host"] == LOCAL else current_or_home()
        self.stage.dialog = Prompt("New project in", here, create)

    def move(self, by: int) -> None:
        if tab := self.stage.tab:
            project = _project_of(tab)
            tabs = [it for it in self.link.fleet.tabs.values() if _project_of(it) == project]
            self.link.call("tab.reorder", project_id=project, tab_ids=model.moved(tabs, tab, by))

    def inbox(self, start_ref: str = "") -> None:
        from roostd.ui.inbox.screen import Inbox

        self.desk.drop_orphaned_drafts()
        self.stage.dialog = Inbox(self.desk, start_ref)

    def review(self) -> None:
        if tab := self.stage.tab:
            rows = self.link.fleet.rows_in(tab["ref"])
            agent = next((row for row in rows if row.get("in_view")), tab)
            self.open_review(agent["ref"], model.name_of(agent), None)

    def open_review(self, ref: str, name: str, turn: int | None) -> None:
        self._reviews.open(ref, name, turn)

    @cached_property
    def _reviews(self) -> "Reviews":
        from roostd.ui.review.screen import Reviews

        return Reviews(self.stage, self.toasts)

    def worktrees(self) -> None:
        from roostd.ui.worktrees.screen import Worktrees

        self.stage.dialog = Worktrees(self.stage, self.toasts, self.open_review)

    def search_replies(self) -> None:
        from roostd.ui.dialogs import Prompt
        from roostd.ui.inbox.search import Found

        def find(query: str) -> None:
            if query.strip():
                self.stage.dialog = Found(self.desk, query)

        self.stage.dialog = Prompt("Search the agents' replies", "", find)

    def palette(self) -> None:
        from roostd.ui.dialogs import Choice, Picker

        fleet, needy = self.link.fleet, self.link.fleet.needy()
        tabs = needy + [tab for tab in (fleet.tabs | fleet.rows).values() if tab not in needy]
        choices = [_tab_choice(tab, self.stage.show) for tab in tabs]
        choices += [
            Choice(action.label, partial(action.run, self), self.keymap.shortcut(name))
            for name, action in self.keymap.actions.items()
            if name != "palette" and not action.family
        ]
        choices += self._new_tab_choices() if len(fleet.machines) > 1 else []
        for label, _, trouble, _, _ in list(fleet.machines.values())[1:]:
            verb = "connect" if trouble else "disconnect"
            lent = {"auth_sock": os.environ.get("SSH_AUTH_SOCK")} if trouble else {}
            act = partial(self.link.call, f"host.{verb}", id=label, **lent)
            choices.append(Choice(f"{verb.capitalize()} {label}", act, "host", detail=trouble))
        self.stage.dialog = Picker("Go to", choices)

    def scroll_back(self) -> None:
        self.stage.open_scrollback()

    def search(self) -> None:
        from roostd.ui.dialogs import Prompt

        if self.stage.open_scrollback():
            self.stage.dialog = Prompt("Search upwards", "", partial(self.find, upwards=True))

    def find(self, query: str, *, upwards: bool) -> None:
        if back := self.stage.scrollback:
            back.query = query
            if back.complete and not back.search(upwards=upwards):
                self.toasts.say(f"No match for {query}", "waiting")

    def help(self) -> None:
        from roostd.ui.help import help_page

        self.stage.dialog = help_page(self.keymap)

    def _new_tab_choices(self, place: Place | None = None) -> list["Choice"]:
        from roostd.ui.dialogs import Choice

        here = Ref.parse(self.stage.arrangement.focus).host
        hosts = [host for host, machine in self.link.fleet.machines.items() if not machine.trouble]
        return [
            Choice(f"New tab on {host}", partial(self.open_tab, host, place), mark=("accent", "+"))
            for host in sorted(hosts, key=lambda host: host != here)
        ]


def _tab_choice(tab: Json, place: Place) -> "Choice":
    from roostd.ui.dialogs import Choice

    ref, detail = tab["ref"], model.doing(tab) or tab["project"]
    return Choice(model.name_of(tab), partial(place, ref), ref, model.mark_of(tab), detail)


def _project_of(tab: Json) -> str:
    return str(Ref(tab["host"], tab["project_id"]))
