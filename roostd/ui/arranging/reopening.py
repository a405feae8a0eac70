"""Bring a closed tab back: a shell where it was, or its agent by the rules of `agent.resume`."""

from functools import partial

from roost_protocol.client import Json
from roost_protocol.ref import Ref
from roostd.ui.arranging.opening import Opening
from roostd.ui.keyboard import Keyboard
from roostd.ui.stage import Stage
from roostd.ui.tasks.state import ClosedTab
from roostd.ui.toasts import Toasts

# These say that the agent cannot come back. After any other refusal, the user may try again.
NOT_RESUMABLE = ("not-found", "not-supported", "busy", "unknown-op")
NOTHING_CLOSED = "No tab has been closed."


class Reopener:
    def __init__(self, stage: Stage, toasts: Toasts, keyboard: Keyboard) -> None:
        self._stage, self._toasts, self._keyboard = stage, toasts, keyboard
        self._under_way: set[str] = set()

    def reopen_last(self) -> None:
        if candidates := self._candidates():
            self._reopen(candidates[0])
        else:
            self._toasts.say(NOTHING_CLOSED, "waiting", seconds=3)

    def choose(self) -> None:
        from roostd.ui.dialogs import Choice, Picker

        choices = [
            Choice(it.name, partial(self._reopen, it), it.ref, detail=it.cwd)
            for it in self._candidates()
        ]
        self._stage.dialog = Picker("Reopen", choices, *[NOTHING_CLOSED] * (not choices))

    def _candidates(self) -> list[ClosedTab]:
        """The latest first. A host that was removed takes its closed tabs with it."""
        hosts, closed = self._stage.link.fleet.machines, reversed(self._stage.tasks.closed)
        return [it for it in closed if it.ref not in self._under_way and _host_of(it) in hosts]

    def _reopen(self, closed: ClosedTab) -> None:
        Attempt(self._stage, self._toasts, self._keyboard, closed, self._under_way).begin()


class Attempt:
    def __init__(
        self,
        stage: Stage,
        toasts: Toasts,
        keyboard: Keyboard,
        closed: ClosedTab,
        under_way: set[str],
    ) -> None:
        self._stage, self._link, self._say = stage, stage.link, toasts.say
        self._closed, self._host, self._under_way = closed, _host_of(closed), under_way
        # An agent may start at a dialog, and a shell in its place would run what was meant for it.
        self._opening = Opening(
            stage, keyboard, self._host, self._place, self._end, gets_keys=not closed.had_agent
        )
        self._has_project = True

    def begin(self) -> None:
        self._under_way.add(self._closed.ref)
        if self._closed.had_agent:
            self._say(f"Resuming {self._closed.name}…", seconds=2)
            ref = self._closed.ref
            self._link.request("agent.resume", self._resumed, self._not_resumed, tab_id=ref)
        else:
            self._open_shell()

    def _resumed(self, result: Json) -> None:
        self._opening.show(result["tab_id"])

    def _not_resumed(self, code: str, why: str) -> None:
        if code in NOT_RESUMABLE:
            self._say(f"Reopened as a shell: {why}", "waiting")
            self._open_shell()
        else:
            self._say(why, "failed")
            self._opening.give_up()

    def _open_shell(self) -> None:
        closed, machine = self._closed, self._link.fleet.machines.get(self._host)
        projects = machine.projects if machine else []
        same = [it for it in projects if it["id"] == closed.project_id]
        same += [it for it in projects if it["name"] == closed.project]
        self._has_project, title = bool(same), closed.name if closed.user_titled else ""
        project_id = same[0]["id"] if same else "0"
        self._opening.open(project_id, self._opened, cwd=closed.cwd, title=title)

    def _opened(self, tab: Json) -> None:
        show = partial(self._opening.show, tab["id"])
        if tab["cwd"] != self._closed.cwd:
            self._say(f"Reopened in {tab['cwd']}, since {self._closed.cwd} has gone.", "waiting")
        if self._has_project:
            show()
        else:  # It went with its last tab. A host that cannot move this one still has it open.
            ref, project = str(Ref(self._host, tab["id"])), self._closed.project
            self._link.call("tab.move", lambda _: show(), show, tab_id=ref, project=project)

    def _place(self, ref: str) -> None:
        tabs = self._link.fleet.tabs
        self._end()
        self._stage.tasks.put_back(self._closed, ref, tabs)
        self._stage.show(ref)
        self._put_in_order(tabs[ref])

    def _put_in_order(self, tab: Json) -> None:
        projects = self._link.fleet.machines[self._host].projects
        (project,) = (it for it in projects if it["id"] == tab["project_id"])
        ids = [it["id"] for it in project["tabs"] if it is not tab]
        if self._has_project and self._closed.position < len(ids):
            ids.insert(self._closed.position, tab["id"])
            project_id = str(Ref(self._host, project["id"]))
            self._link.call("tab.reorder", project_id=project_id, tab_ids=ids)

    def _end(self) -> None:
        self._under_way.discard(self._closed.ref)


def _host_of(closed: ClosedTab) -> str:
    return Ref.parse(closed.ref).host
