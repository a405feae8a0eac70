"""A real tmux server, on a socket in a throwaway HOME, with scripted agents in its panes."""

import shlex

from tests.harness import scripted
from tests.harness.machine import program, wait_for


class Tmux:
    def __init__(self, machine):
        self.machine = scripted.install(machine)
        self.argv = [program("tmux"), "-u", "-S", str(machine.home / "my tmux")]

    def __call__(self, *words, **env):
        return self.machine.run(*self.argv, *words, **env).stdout.strip()

    def run_in(self, tab, *words):
        self.machine.type(tab, shlex.join([*self.argv, *words]) + "\r")

    def show(self, target, template):
        return self("display-message", "-p", "-t", target, template)

    def wait_text(self, pane, text):
        def screen():
            return self("capture-pane", "-p", "-t", pane)

        wait_for(lambda: text in screen(), screen)

    def prompt(self, pane, text):
        def count(words):
            return self("capture-pane", "-pJ", "-S", "-", "-t", pane).count(words)

        self.wait_text(pane, " ready")
        before, turns = count("> b"), self._turns(pane)
        self("send-keys", "-t", pane, "-l", text)
        wait_for(lambda: count("> b") > before)
        while self._turns(pane) == turns:  # Enter is repeated only when the agent drops one.
            dropped = count("too soon")
            self.enter(pane)
            wait_for(lambda seen=dropped: self._turns(pane) > turns or count("too soon") > seen)

    def enter(self, pane):
        self("send-keys", "-t", pane, "Enter")

    def _turns(self, pane):
        refs = [
            it["ref"] for it in self.machine.call("agent.list")["agents"] if it.get("pane") == pane
        ]
        return sum(len(self.machine.call("tab.turns", tab_id=ref)["turns"]) for ref in refs)


def wait_agent(machine, **expected):
    def agents():
        return machine.call("agent.list", all_hosts=True)["agents"]

    def matching():
        return [it for it in agents() if all(it.get(k) == v for k, v in expected.items())]

    return wait_for(matching, agents)[-1]
