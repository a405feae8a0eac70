"""Choose the project that a tab moves to."""

from functools import partial

from roost_protocol.client import Json
from roost_protocol.ref import Ref
from roostd.ui.dialogs import Choice, Picker, Prompt
from roostd.ui.stage import Stage


def choose_project(stage: Stage, tab: Json) -> None:
    move, host = partial(stage.link.call, "tab.move", tab_id=tab["ref"]), tab["host"]

    def ask_name() -> None:
        place = tab.get("checkout", {}).get("repository") or tab["cwd"]
        name = place.rpartition("/")[2]
        stage.dialog = Prompt("Move to a new project", name, lambda name: move(project=name))

    choices = [
        Choice(it["name"], partial(move, project_id=str(Ref(host, it["id"]))), detail=it["cwd"])
        for it in stage.link.fleet.machines[host].projects
        if it["id"] != tab["project_id"]
    ]
    choices.append(Choice("New project…", ask_name, mark=("accent", "+")))
    stage.dialog = Picker("Move tab to", choices)
