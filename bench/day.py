"""A working day's load: 20 agents replay the recorded sessions, at their pace and ten times that.

Half are Claude Code's session and half are Codex's, each in a worktree of one repository, and each
from another turn. They run the installed hook command and print the recorded status sequences, but
do not draw a screen. The recordings are busier than people are: a turn every 8 s or so. CPU is a
share of one core. Lag runs from an agent's first word of a dialog or of a finished turn, before its
hook starts, to a subscriber's reading that. A state that was never shown would count as the lag to
its next showing. Each pace is one sample of 12 s.
"""

import json
import threading
import time
from collections import defaultdict
from itertools import cycle, islice

from bench.agents import Agent, checkouts, event_of, recorded_session
from bench.common import Result, childrens_cpu_seconds, cpu_seconds, percentile, running_machine
from roost_protocol.events import AgentReportChanged
from tests.harness.machine import wait_for

AGENTS, SECONDS = 20, 12
BRANDS = ("claude", "codex")


def news_in(record):
    """The lifecycle that the user is to hear of."""
    said = record.get("osc", "")
    if event_of(record) == "PermissionRequest" or "kind=permission" in said:
        return "waiting"
    return "finished" if event_of(record) == "Stop" or "state=done" in said else None


class Subscriber:
    def __init__(self, machine):
        # When each tab was heard to have each lifecycle.
        self._heard = defaultdict(list)
        raw = machine.raw_socket()
        raw.sendall(b'{"id":"1","op":"events.subscribe"}\n')
        threading.Thread(target=self._read, args=[raw.makefile()], daemon=True).start()

    def lag(self, tab, lifecycle, since):
        heard = self._heard[tab, lifecycle]
        missed = f"tab {tab} was not shown as {lifecycle}"
        return wait_for(lambda: [at for at in heard if at > since], lambda: missed, 5)[0] - since

    def _read(self, lines):
        for line in lines:
            for event in json.loads(line).get("events", ()):
                if event["event"] == AgentReportChanged.NAME:
                    data = event["data"]
                    self._heard[data["tab_id"], data["agent_lifecycle"]].append(time.monotonic())


class Player:
    def __init__(self, machine, number, folder):
        self.agent = Agent(machine, BRANDS[number % len(BRANDS)], folder)
        opening, turns = recorded_session(self.agent.brand)
        self.agent.start([self.agent.step(record) for record in opening])
        self._script = self._steps(islice(cycle(turns), number // len(BRANDS), None))
        self._news = []

    def start(self, speed):
        steps, self._news, left = [], [], SECONDS
        while left > 0:
            step, news = next(self._script)
            steps.append(step | {"gap": min(step["gap"] / speed, left)})
            self._news.append(news)
            left -= steps[-1]["gap"]
        self.agent.start(steps)
        self.hooks = sum("run" in step for step in steps)

    def finish(self):
        """Each piece of news, with the time at which it was told."""
        told = zip(self._news, self.agent.finish(), strict=True)
        return [(self.agent.tab, news, began) for news, (began, _) in told if news]

    def _steps(self, turns):
        for turn in turns:
            self.agent.new_turn()
            told = set()
            for record in turn:
                news = news_in(record)
                yield self.agent.step(record, record["gap"]), None if news in told else news
                told.add(news)


def start_players(machine):
    players = [Player(machine, *it) for it in enumerate(checkouts(machine, AGENTS))]
    for player in players:
        player.agent.finish()
    wait_for(lambda: sum("checkout" in tab for tab in machine.tabs().values()) >= AGENTS)
    return players


def measure():
    with running_machine() as machine:
        subscriber, daemon, players = Subscriber(machine), machine.pid(), start_players(machine)
        for speed, name in ((1, f"{AGENTS} agents"), (10, f"{AGENTS} agents at 10x")):
            began, own, git = time.monotonic(), cpu_seconds(daemon), childrens_cpu_seconds(daemon)
            for player in players:
                player.start(speed)
            told = [news for player in players for news in player.finish()]
            seconds = time.monotonic() - began
            own, git = cpu_seconds(daemon) - own, childrens_cpu_seconds(daemon) - git
            lags = [subscriber.lag(*news) * 1000 for news in told]
            yield Result(f"{name}: hooks", "/s", [sum(it.hooks for it in players) / seconds])
            yield Result(f"{name}: the daemon's CPU", "%", [own / seconds * 100])
            yield Result(f"{name}: with its git children", "%", [(own + git) / seconds * 100])
            yield Result(f"{name}: median lag", "ms", [percentile(lags, 0.5)])
            yield Result(f"{name}: 95th percentile lag", "ms", [percentile(lags, 0.95)])
        assert "Traceback" not in machine.log(), machine.log()
