"""The question about hooks, and the news of what was wired."""

import os
from typing import TYPE_CHECKING

from roost_protocol.client import Json
from roostd.ui.dialogs import Consent

if TYPE_CHECKING:
    from roostd.ui.app import App


def ask_consent(app: "App", *, again: bool = False) -> None:
    """Unless `again`, only if nobody has answered yet and an agent is installed."""

    def ask(result: Json) -> None:
        status, home = result["status"], os.path.expanduser("~")
        unanswered = status["state"] == "unanswered"
        found = {
            agent["agent"]: next(iter(agent["files"]), "").replace(home, "~", 1)
            for agent in status["agents"]
            if agent["installed"] or agent["allowed"]
        }
        if found and (again or (unanswered and app.dialog is None)):
            app.open_dialog(Consent(found, set(found if unanswered else status["allowed"]), save))
        elif again:
            app.say("No agent is installed here yet.")

    def save(names: list[str]) -> None:
        app.link.call("agent.set_hooks", saved, agents=names or "off")

    def saved(result: Json) -> None:
        announce(app)
        for host in result["hosts"]:
            tell(app, host.get("result", {}), f" on {host['host']}")

    app.link.call("agent.status", ask)


def announce(app: "App") -> None:
    app.link.call("agent.announce", lambda news: tell(app, news))


def tell(app: "App", news: Json, where: str = "") -> None:
    if failed := ", ".join(error["agent"] for error in news.get("errors", [])):
        app.say(
            f"Agent hooks: couldn't set up {failed}{where} — run roostctl agent status", "failed"
        )
    if wired := ", ".join(news.get("wired", [])):
        app.say(f"Agent hooks: wired {wired}{where} — undo with roostctl agent uninstall --all")
