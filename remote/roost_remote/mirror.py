"""Our copy of a host's tabs, kept current by its events. Pure.

Everything here came from the host, so it is made plain and bounded on the way in.
"""

import re
from typing import Any, TypeVar

from msgspec import ValidationError, convert, structs

from roost_protocol import events
from roost_protocol.limits import MAX_METADATA_KEYS, MAX_NAME_CHARS, MAX_PATH_CHARS
from roost_protocol.shapes import Notification, Project, Tab
from roost_protocol.text import one_line
from roost_remote.conversation import decode
from roost_remote.failures import Cause, LinkFailure

T = TypeVar("T")

MAX_ITEMS = 1000
MAX_DEPTH = 12
# Only this daemon says these of a host. A clipboard write reaches a client through its attach.
NOT_FROM_HOSTS = (
    events.TabShown.NAME,
    events.HostChanged.NAME,
    events.SessionStopping.NAME,
    events.TabEffect.NAME,
)
_ID = re.compile(r"-?[0-9]{1,19}")


def read(value: Any, shape: type[T]) -> T:
    try:
        return convert(tame(value), shape)
    except ValidationError as error:
        raise LinkFailure(Cause.PROTOCOL, f"the host sent something unreadable: {error}") from None


def tame(value: Any, depth: int = 0) -> Any:
    if isinstance(value, str):
        return one_line(value, MAX_PATH_CHARS)
    if not isinstance(value, list | dict):
        return value
    if depth > MAX_DEPTH or len(value) > MAX_ITEMS:
        raise LinkFailure(Cause.PROTOCOL, "the host sent more than any daemon holds")
    if isinstance(value, list):
        return [tame(item, depth + 1) for item in value]
    members = list(value.items())[:MAX_METADATA_KEYS]
    return {one_line(key, MAX_NAME_CHARS): tame(item, depth + 1) for key, item in members}


def read_batch(line: bytes) -> tuple[int | None, list[events.Event]]:
    """A batch's revision and the events that we know. The stream's last line has no revision."""
    message = decode(line, dict[str, Any])
    if message.get("event") == events.SessionStopping.NAME:
        data = message.get("data")
        restarts = isinstance(data, dict) and data.get("reason") == "restart"
        stopping = events.SessionStopping("restart" if restarts else "stop")
        return None, [events.Event(stopping.NAME, stopping)]
    batch = read(message, events.Batch)
    try:
        return batch.revision, [
            events.Event(event.event, convert(event.data, events.EVENTS[event.event]))
            for event in batch.events
            if event.event in events.EVENTS and event.event not in NOT_FROM_HOSTS
        ]
    except ValidationError as error:
        raise LinkFailure(Cause.PROTOCOL, f"the host sent an unreadable event: {error}") from None


class Mirror:
    def __init__(self, projects: list[Project]) -> None:
        self.projects: list[Project] = []
        self.tabs: dict[str, Tab] = {}
        for project in projects:
            self._add_project(project)

    def apply(self, data: events.EventData, now: int) -> None:
        if tab := self.tabs.get(getattr(data, "tab_id", "")):
            self._apply_to_tab(tab, data, now)
        match data:
            case events.TabOpened(tab) if project := self._project(tab.project_id):
                self._add_tab(project, structs.replace(tab))
            case events.ProjectCreated(project):
                self._add_project(structs.replace(project))
            case events.ProjectRenamed(project_id, name) if project := self._project(project_id):
                project.name = name
            case events.ProjectDeleted(project_id) if project := self._project(project_id):
                for tab in project.tabs:
                    del self.tabs[tab.id]
                self.projects.remove(project)
                _order(self.projects, [])
            case events.ProjectsReordered(project_ids):
                _order(self.projects, project_ids)
            case events.TabsReordered(project_id, tab_ids) if project := self._project(project_id):
                _order(project.tabs, tab_ids)
            case events.ActiveChanged(_, tab_id):
                for tab in self.tabs.values():
                    tab.is_active = tab.id == tab_id

    def _apply_to_tab(self, tab: Tab, data: events.EventData, now: int) -> None:
        match data:
            case events.TabClosed() if project := self._project(tab.project_id):
                del self.tabs[tab.id]
                project.tabs.remove(tab)
                _order(project.tabs, [])
            case events.NotificationChanged(_, pending):
                tab.has_notification, tab.notification = pending, None
            case events.NotificationFired(_, title, body, generation):
                tab.notification = Notification(title, body, generation, now)
            case events.HookActiveChanged(_, active):
                tab.hook_active = active
            case events.TabClosed() | events.ActiveChanged():
                pass
            case _:  # The other events name their fields as the tab does.
                for name in data.__struct_fields__:
                    if name in Tab.__struct_fields__:
                        setattr(tab, name, getattr(data, name))

    def _project(self, project_id: str) -> Project | None:
        return next((project for project in self.projects if project.id == project_id), None)

    def _add_project(self, project: Project) -> None:
        _admit(project.id, self._project(project.id) is None, len(self.projects))
        tabs, project.tabs = project.tabs, []
        self.projects.append(project)
        for tab in tabs:
            self._add_tab(project, tab)

    def _add_tab(self, project: Project, tab: Tab) -> None:
        _admit(tab.id, tab.id not in self.tabs, len(self.tabs))
        tab.project_id = project.id
        project.tabs.append(tab)
        self.tabs[tab.id] = tab


def _admit(item_id: str, is_new: bool, count: int) -> None:
    if not _ID.fullmatch(item_id) or not is_new or count >= MAX_ITEMS:
        raise LinkFailure(Cause.PROTOCOL, "the host sent a bad id, or too many tabs or projects")


def _order(items: list[Any], first: list[str]) -> None:
    place = {item_id: index for index, item_id in enumerate(first)}
    items.sort(key=lambda item: place.get(item.id, len(place)))
    for position, item in enumerate(items):
        item.position = position
