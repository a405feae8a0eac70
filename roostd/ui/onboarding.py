"""The question about hooks, and the news of what was wired."""

import os

from roost_protocol.client import Json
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
        # The daemon checks this key for us, since that takes the brands' manifests.
        if problem := next((it for it in status["warnings"] if "agent-hooks" in it), None):
            self._say(f"config.conf: {problem}", "failed")
        unanswered = status["state"] == "unanswered"
        found = {
            agent["agent"]: _short([*agent["files"], *agent.get("other_files", [])])
            for agent in status["agents"]
            if agent["installed"] or agent["allowed"]
        }
        if found and (again or (unanswered and self._stage.dialog is None)):
            from roostd.ui.dialogs import Consent

            chosen = set(found if unanswered else status["allowed"])
            own_files = _short(status.get("own_files", []))
            self._stage.dialog = Consent(found, own_files, chosen, self._save)
            self._stage.request_draw()
        elif again:
            self._say("No agent is installed here yet.")

    def _save(self, names: list[str]) -> None:
        self._call("agent.set_hooks", self._saved, agents=names or "off")

    def _saved(self, result: Json) -> None:
        self.announce()
        for host in result["hosts"]:
            self.tell(host.get("result", {}), f" on {host['host']}")


def _short(paths: list[str]) -> str:
    """The first path from `~`, and the others from its folder where they share it."""
    home = os.path.join(os.path.expanduser("~"), "")
    shown = ["~/" + it.removeprefix(home) if it.startswith(home) else it for it in paths]
    folder = os.path.join(os.path.dirname(shown[0]), "") if shown else ""
    return ", ".join([*shown[:1], *(it.removeprefix(folder) for it in shown[1:])])
