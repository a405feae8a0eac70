"""Projects, their tabs, the selection and notifications."""

import posixpath
import shlex
from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

from msgspec import structs

from roost_protocol import events
from roost_protocol.errors import RoostError
from roost_protocol.limits import MAX_TITLE_CHARS
from roost_protocol.ref import Ref
from roost_protocol.shapes import InboxItem, Notification, Project, Tab
from roost_protocol.text import one_line
from roostd.core import limits
from roostd.core.agent import BY_HAND, Agent
from roostd.core.agents import Agents
from roostd.core.changes import Changes
from roostd.core.model import Evidence, Selection, TabState
from roostd.core.turns import Turns

Placed = TypeVar("Placed", Tab, Project)


class Traits(NamedTuple):
    """What the rules of status need from a brand's manifest."""

    title: str
    ends_turns_with_idle: bool = False
    # Whether a failure's words tell of a usage limit.
    is_usage_limit: Callable[[str], bool] = lambda words: False
    has_limit_rule: bool = False
    has_prompt_hook: bool = True


class Workspace:
    def __init__(self) -> None:
        self.changes = Changes()
        self.selection = Selection()
        self.projects: dict[str, Project] = {}  # In order of position.
        self.tabs: dict[str, TabState] = {}
        # By their agents' refs: see `seats.py`. Then those of agents that have ended.
        self.seats: dict[str, TabState] = {}
        self.vacated: dict[str, TabState] = {}
        # The seats that have changed since their rows were published.
        self.stirred: dict[str, TabState] = {}
        self.evidence: dict[str, deque[Evidence]] = {}
        # The open items, by id. The inbox feature keeps them.
        self.inbox: dict[str, InboxItem] = {}
        self.traits: dict[str, Traits] = {}
        # Of a program that has no manifest.
        self.plain_traits = Traits("")
        self.agents = Agents(self.changes)
        self.turns = Turns(self.changes)

    def tab(self, tab_id: str) -> TabState:
        try:
            return self.tabs[tab_id]
        except KeyError:
            raise (self._no_tab(tab_id) if is_seat(tab_id) else _missing("tab", tab_id)) from None

    def find_place(self, place_id: str) -> TabState | None:
        """The tab or the seat that an agent's `tab_id` names."""
        return self.tabs.get(place_id) or self.seats.get(place_id)

    def place(self, place_id: str) -> TabState:
        return self.seats.get(place_id) or self.vacated.get(place_id) or self.tab(place_id)

    def seats_in(self, tab_id: str) -> list[TabState]:
        return [it for it in self.seats.values() if it.seat and it.seat.tab_id == tab_id]

    def guests_of(self, tab_id: str) -> list[Agent]:
        """The agents in the tmux session that this tab shows."""
        owners = (self.agents.live.get(it.agent_id) for it in self.seats_in(tab_id))
        return [agent for agent in owners if agent]

    def tab_showing(self, agent: Agent) -> str | None:
        if not is_seat(agent.tab_id):
            return agent.tab_id
        place = self.seats.get(agent.tab_id)
        return (place and place.seat and place.seat.tab_id) or None

    def whereabouts(self, seat_id: str) -> str:
        """For a message: where a seat's agent is, and how the user gets to it."""
        if (place := self.seats.get(seat_id)) is None or (seat := place.seat) is None:
            return f"{seat_id} ran in tmux or outside any tab, and has ended"
        if seat.pane is None:
            return f"{seat_id} runs outside any tab: use its own terminal"
        if seat.tab_id:
            way = f"`roostctl tab focus --tab {seat_id}` goes there"
            return f"{seat_id} runs in tmux pane {seat.pane.id} of tab {seat.tab_id}: {way}"
        way = shlex.join(["tmux", "-S", seat.pane.socket, "attach", "-t", seat.pane.id])
        return f"{seat_id} runs outside any tab, in tmux pane {seat.pane.id}: `{way}` goes there"

    def tab_id_of(self, agent_id: str) -> str:
        """The tab that an agent's ref stands for, unless another agent has taken that."""
        agent = self.agents.get(agent_id)
        owner = self.agents.live.get(self.place(agent.tab_id).agent_id, agent)
        if owner is not agent and owner.present and owner.source not in BY_HAND:
            problem = f"{agent.ref} has left tab {agent.tab_id}, where {owner.ref} now runs"
            raise RoostError("not-found", problem)
        return agent.tab_id

    def agent_named(self, name: str) -> Agent | None:
        """The agent with this ref, or the newest of the tab with this id, which may have closed."""
        if agent_id := Ref.parse(name).agent_id:
            return self.agents.get(agent_id)
        if (newest := self.agents.newest_in(name)) is None and not self.turns.of(name):
            self.tab(name)
        return newest

    def traits_of(self, source: str) -> Traits:
        return self.traits.get(source) or self.plain_traits._replace(title=source)

    def project(self, project_id: str) -> Project:
        try:
            return self.projects[project_id]
        except KeyError:
            raise _missing("project", project_id) from None

    def save(self, tab: TabState) -> None:
        if tab.seat is None:
            self.changes.unsaved["tab", tab.wire.id] = tab
        elif tab.wire.id in self.seats:
            self.changes.unsaved["seat", tab.wire.id] = self.stirred[tab.wire.id] = tab

    def create_project(self, name: str, cwd: str, now: float) -> Project:
        if len(self.projects) >= limits.MAX_PROJECTS:
            raise RoostError("busy", f"there are {limits.MAX_PROJECTS} projects: delete one first")
        self.selection.last_project += 1
        name = one_line(name, MAX_TITLE_CHARS) if name.strip() else self._unused_name()
        project = Project(
            str(self.selection.last_project), name, cwd, len(self.projects), int(now), []
        )
        self.projects[project.id] = project
        self._save_project(project)
        self._save_selection()
        self.changes.emit(events.ProjectCreated(structs.replace(project, tabs=[])))
        return project

    def ensure_project(self, name: str, cwd: str, now: float) -> tuple[Project, bool]:
        if not name.strip():
            raise RoostError("invalid-param", "a project's name cannot be blank")
        for project in self.projects.values():
            if project.name == one_line(name, MAX_TITLE_CHARS):
                return project, False
        if not cwd.strip():
            raise RoostError("invalid-param", f"no project is named {name!r}: give a cwd for it")
        return self.create_project(name, cwd, now), True

    def rename_project(self, project: Project, name: str) -> None:
        if not name.strip():
            raise RoostError("invalid-param", "a project's name cannot be blank")
        project.name = one_line(name, MAX_TITLE_CHARS)
        self._save_project(project)
        self.changes.emit(events.ProjectRenamed(project.id, project.name))

    def delete_project(self, project: Project) -> None:
        for tab in list(project.tabs):
            self._forget_tab(project, tab)
        others = list(self.projects.values())
        above, below = others[: project.position], others[project.position + 1 :]
        self.changes.unsaved["project", project.id] = None
        self.changes.emit(events.ProjectDeleted(project.id))
        self._place_projects(above + below)
        if self.selection.project_id == project.id:
            nearest = next((other for other in above[::-1] + below if other.tabs), None)
            self.select(nearest.tabs[0] if nearest else None)

    def reorder_projects(self, first: Sequence[str]) -> None:
        for project_id in first:
            self.project(project_id)
        self._place_projects(_reordered(list(self.projects.values()), first))
        self.changes.emit(events.ProjectsReordered(list(self.projects)))

    def next_tab_id(self) -> str:
        if len(self.tabs) >= limits.MAX_TABS:
            raise RoostError("busy", f"there are {limits.MAX_TABS} tabs: close one first")
        self.selection.last_tab += 1
        self._save_selection()
        return str(self.selection.last_tab)

    def next_agent_id(self) -> str:
        if len(self.agents.by_id) >= limits.MAX_AGENTS:
            self.agents.make_room({tab.agent_id for tab in self.tabs.values()})
        self.selection.last_agent += 1
        self._save_selection()
        return str(self.selection.last_agent)

    def open_tab(
        self, tab_id: str, project: Project, cwd: str, title: str, size: tuple[int, int], now: float
    ) -> TabState:
        wire = Tab(
            id=tab_id,
            project_id=project.id,
            title=one_line(title or title_for(cwd), MAX_TITLE_CHARS),
            cwd=cwd,
            state="none",
            has_notification=False,
            is_active=False,
            user_titled=bool(title),
            position=len(project.tabs),
            created_at=int(now),
            last_active=int(now),
            hook_active=False,
        )
        tab = TabState(wire, *size)
        self.place_tab(tab)
        self.changes.emit(events.TabOpened(wire))
        return tab

    def place_tab(self, tab: TabState) -> None:
        """Put a new or stored tab last in its project."""
        siblings = self.projects[tab.wire.project_id].tabs
        tab.wire.position = len(siblings)
        siblings.append(tab.wire)
        self.tabs[tab.wire.id] = tab
        self.evidence[tab.wire.id] = deque(maxlen=limits.MAX_EVIDENCE_PER_TAB)
        self.save(tab)

    def put_back(self, tab: TabState, project: Project) -> None:
        """Undo a closing: the tab, and its project if that went too, take their old positions."""
        if project.id not in self.projects:
            order = list(self.projects.values())
            order.insert(project.position, project)
            self._place_projects(order)
            self._save_project(project)
        position, project = tab.wire.position, self.projects[project.id]
        self.place_tab(tab)
        project.tabs.insert(position, project.tabs.pop())
        self.place_tabs(project, project.tabs)
        self.turns.revive(tab.wire.id)
        if tab.wire.is_active or self.selection.tab_id == "0":
            self.select(tab.wire)

    def close_tab(self, tab: TabState) -> None:
        project = self.projects[tab.wire.project_id]
        if len(project.tabs) == 1:
            self.delete_project(project)
            return
        self._forget_tab(project, tab.wire)
        self.place_tabs(project, project.tabs)
        if tab.wire.is_active:
            self.select(project.tabs[min(tab.wire.position, len(project.tabs) - 1)])

    def reorder_tabs(self, project: Project, first: Sequence[str]) -> None:
        for tab_id in first:
            if self.tab(tab_id).wire.project_id != project.id:
                raise RoostError("invalid-param", f"tab {tab_id} is in another project")
        self.place_tabs(project, _reordered(project.tabs, first))
        self.changes.emit(events.TabsReordered(project.id, [tab.id for tab in project.tabs]))

    def select(self, tab: Tab | None) -> None:
        selection = self.selection
        chosen = (tab.project_id, tab.id) if tab else ("0", "0")
        if previous := self.tabs.get(selection.tab_id):
            previous.wire.is_active = False
        if tab:
            tab.is_active = True
        if chosen != (selection.project_id, selection.tab_id):
            selection.project_id, selection.tab_id = chosen
            self._save_selection()
            self.changes.emit(events.ActiveChanged(*chosen))

    def set_title(self, tab: TabState, title: str, *, by_user: bool) -> None:
        wire = tab.wire
        if wire.user_titled and not by_user:
            return
        pinned = by_user and bool(title)
        title = one_line(title or title_for(wire.cwd), MAX_TITLE_CHARS)
        if (title, pinned) != (wire.title, wire.user_titled):
            wire.title, wire.user_titled = title, pinned
            self.save(tab)
            self.changes.emit(events.TitleChanged(wire.id, title, pinned))

    def set_cwd(self, tab: TabState, cwd: str) -> None:
        if cwd != tab.wire.cwd:
            tab.wire.cwd = cwd
            self.save(tab)
            self.changes.emit(events.CwdChanged(tab.wire.id, cwd))

    def set_password_input(self, tab: TabState, hidden: bool) -> None:
        if hidden != tab.wire.password_input:
            tab.wire.password_input = hidden
            self.changes.emit(events.PasswordInput(tab.wire.id, hidden))

    def notify(
        self, tab: TabState, title: str, body: str, now: float, agent: str | None = None
    ) -> None:
        wire = tab.wire
        tab.generation += 1
        wire.has_notification = True
        wire.notification = Notification(
            summary(title), summary(body), tab.generation, int(now), agent
        )
        self.save(tab)
        self.changes.emit(events.NotificationChanged(wire.id, True))
        self.changes.emit(events.NotificationFired(wire.id, title, body, tab.generation, agent))

    def give_notice(self, tab: TabState, title: str, body: str, now: float) -> None:
        """An alert that tells of no agent's state, as from a script."""
        self.notify(tab, title, body, now)
        tab.last_notice = tab.generation

    def clear_notification(self, tab: TabState, generation: int | None = None) -> bool:
        if not tab.wire.has_notification or generation not in (None, tab.generation):
            return False
        tab.wire.has_notification = False
        tab.wire.notification = None
        self.save(tab)
        self.changes.emit(events.NotificationChanged(tab.wire.id, False))
        return True

    def _no_tab(self, seat_id: str) -> RoostError:
        code = "not-supported" if seat_id in self.seats else "not-found"
        return RoostError(code, f"this needs a tab, and {self.whereabouts(seat_id)}")

    def _forget_tab(self, project: Project, tab: Tab) -> None:
        project.tabs = [other for other in project.tabs if other is not tab]
        del self.tabs[tab.id], self.evidence[tab.id]
        self.turns.retire(tab.id)
        for place in self.seats_in(tab.id):
            assert place.seat
            place.seat.tab_id, place.seat.in_view = "", False
            self.save(place)
        self.changes.unsaved["tab", tab.id] = None
        self.changes.emit(events.TabClosed(tab.id))

    def place_tabs(self, project: Project, order: list[Tab]) -> None:
        project.tabs = order
        for position, tab in enumerate(order):
            if tab.position != position:
                tab.position = position
                self.save(self.tabs[tab.id])

    def _place_projects(self, order: list[Project]) -> None:
        self.projects = {project.id: project for project in order}
        for position, project in enumerate(order):
            if project.position != position:
                project.position = position
                self._save_project(project)

    def _save_project(self, project: Project) -> None:
        self.changes.unsaved["project", project.id] = structs.replace(project, tabs=[])

    def _save_selection(self) -> None:
        self.changes.unsaved["selection", ""] = self.selection

    def _unused_name(self) -> str:
        taken = {project.name for project in self.projects.values()}
        candidates = (f"Untitled {n}" for n in range(1, len(taken) + 2))
        return next(name for name in candidates if name not in taken)


def title_for(cwd: str) -> str:
    return posixpath.basename(cwd.rstrip("/")) or "/"


def summary(text: str) -> str:
    return one_line(text, limits.MAX_SUMMARY_CHARS)


def is_seat(place_id: str) -> bool:
    return place_id.startswith("@")


def is_id(text: str) -> bool:
    """Whether `text` is an int64 in its one canonical spelling."""
    digits = text.removeprefix("-")
    if not (digits.isascii() and digits.isdecimal() and len(digits) < 20):
        return False
    return str(int(text)) == text and -(2**63) <= int(text) < 2**63


def _missing(kind: str, given: str) -> RoostError:
    if is_id(given):
        return RoostError("not-found", f"there is no {kind} {given}")
    return RoostError("invalid-param", f'{given!r} is not a {kind} id, such as "4"')


def _reordered(items: list[Placed], first: Sequence[str]) -> list[Placed]:
    place = {item_id: index for index, item_id in enumerate(first)}
    if len(place) != len(first):
        raise RoostError("invalid-param", "an id is listed twice")
    return sorted(items, key=lambda item: place.get(item.id, len(place)))
