"""The question about hooks, and the news of what was wired."""

import os

from roost_protocol.client import Json
from roostd.ui.dialogs import Consent
from roostd.ui.stage import Stage
from roostd.ui.toasts import Toasts


class Onboarding:
    def __init__(self, stage: Stage, toasts: Toasts) -> None:
        self._stage, self._call, self._say = stage, stage.link.call, toasts.say

    def ask_consent(self, *, again: bool = False) -> None:
        """Unless `again`, only if nobody has answered yet and an agent is installed."""
        self._call("agent.status", lambda result: self._ask(result["status"], again))

    def announce(self) -> None:
        self._call("agent.announce", self.tell)

    def tell(self, news: Json, where: str = "") -> None:
        if failed := ", ".join(error["agent"] for error in news.get("errors", [])):
            advice = "run roostctl agent status"
            self._say(f"Agent hooks: couldn't set up {failed}{where} — {advice}", "failed")
        if wired := ", ".join(news.get("wired", [])):
            advice = "undo with roostctl agent uninstall --all"
            self._say(f"Agent hooks: wired {wired}{where} — {advice}")

    def _ask(self, status: Json, again: bool) -> None:
        unanswered = status["state"] == "unanswered"
        found = {
            agent["agent"]: next(iter(agent["files"]), "").replace(os.path.expanduser("~"), "~", 1)
            for agent in status["agents"]
            if agent["installed"] or agent["allowed"]
        }
        if found and (again or (unanswered and self._stage.dialog is None)):
            chosen = set(found if unanswered else status["allowed"])
            self._stage.dialog = Consent(found, chosen, self._save)
            self._stage.request_draw()
        elif again:
            self._say("No agent is installed here yet.")

    def _save(self, names: list[str]) -> None:
        self._call("agent.set_hooks", self._saved, agents=names or "off")

    def _saved(self, result: Json) -> None:
        self.announce()
        for host in result["hosts"]:
            self.tell(host.get("result", {}), f" on {host['host']}")
