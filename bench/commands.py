"""What one hook or command costs.

An agent in a git checkout, in the middle of a turn, runs its installed hook command with the
recorded payloads of a Bash call. For tmux, the same agent runs the same wrapper around
`set-option`. Each server's CPU, in all its threads, is counted over both halves of a round and a
pause, so it includes the work that hooks put off. After a call that edits a file, that work is
sizing the change and forecasting conflicts, which calls that come close together share. So there
are three loads. git's own CPU is counted by the `day` suite.
"""

import shlex
import statistics
import subprocess
import sys
import time
from itertools import cycle, islice

from bench.agents import Agent, checkouts, event_of, recorded_session
from bench.common import Result, compare, cpu_seconds, running_machine
from bench.reports import subscribe
from tests.harness.machine import wait_for

RUNS, ROUNDS, AFTERMATH_SECONDS = 15, 3, 0.7
BEFORE, AFTER = "PreToolUse", "PostToolUse"


def timer(machine, argvs, env):
    argvs = cycle(argvs)

    def once():
        started = time.perf_counter()
        subprocess.run(next(argvs), env=machine.env | env, stdout=subprocess.DEVNULL, check=True)
        return (time.perf_counter() - started) * 1000

    return lambda: statistics.median(once() for _ in range(RUNS))


def median_wait(agent, steps):
    return statistics.median(ended - began for began, ended in agent.play(steps)) * 1000


def tool_hooks(machine, agent, records, events, hooks=40, gap=0.02):
    """For CPU and then for the agent's wait, in ms a hook: our figures, and tmux's."""
    calls = [it for it in records if event_of(it) in events]
    ours = [agent.step(record, gap) for record in islice(cycle(calls), hooks)]
    set_option = shlex.join([*machine.tmux, "set-option", "-p", "-t", "%0", "@state", "working"])
    theirs = [
        step | {"run": step["run"].replace('"${ROOST_AGENT_HOOK:-}" agent-hook claude', set_option)}
        for step in ours
    ]
    tmux = int(machine.run(*machine.tmux, "display", "-p", "#{pid}").stdout)
    servers, cpu, waits = (machine.pid(), tmux), [], []
    for _ in range(ROUNDS):
        began = time.time()
        before = {pid: cpu_seconds(pid) for pid in servers}
        waits.append([median_wait(agent, steps) for steps in (ours, theirs)])
        time.sleep(AFTERMATH_SECONDS)
        cpu.append([(cpu_seconds(pid) - before[pid]) * 1000 / hooks for pid in servers])
    signals = machine.call("tab.why", tab_id=agent.tab)["signals"][-hooks:]
    assert signals[0]["at"] >= began, "a hook of the last round was lost"
    assert all("tool_use" in it["said"] and not it.get("note") for it in signals), signals
    assert machine.run(*machine.tmux, "show", "-pv", "-t", "%0", "@state").stdout == "working\n"
    return zip(*cpu, strict=True), zip(*waits, strict=True)


def agent_at_work(machine):
    """An agent that has had its second prompt, and the records of that turn."""
    agent, (opening, turns) = (
        Agent(machine, "claude", *checkouts(machine, 1)),
        recorded_session("claude"),
    )
    agent.play([agent.step(record) for record in opening])
    agent.new_turn()
    agent.play([agent.step(record) for record in turns[0][:3]])
    machine.wait_lifecycle(agent.tab, "working")
    wait_for(lambda: machine.tab(agent.tab).get("checkout"))
    time.sleep(AFTERMATH_SECONDS)
    return agent, turns[0]


def measure():
    with running_machine() as machine:
        subscribe(machine)
        agent, records = agent_at_work(machine)
        cpu, wait = tool_hooks(machine, agent, records, [BEFORE])
        yield Result("a tool hook's CPU, before a call", "ms", *cpu, "tmux", "<= 1")
        yield Result("a tool hook, as the agent waits", "ms", *wait, "tmux", "<= 1")
        cpu, _ = tool_hooks(machine, agent, records, [BEFORE, AFTER])
        yield Result("a tool hook's CPU, in a burst of edits", "ms", *cpu, "tmux", "<= 1")
        cpu, _ = tool_hooks(machine, agent, records, [BEFORE, AFTER], hooks=2, gap=0.4)
        yield Result("a tool hook's CPU, for one edit alone", "ms", *cpu, "tmux", "<= 1")

        def asking():
            steps = []
            for _ in range(RUNS // 2):
                agent.new_turn()
                ends = (it for it in records if event_of(it) in ("UserPromptSubmit", "Stop"))
                steps += map(agent.step, ends)
            return median_wait(agent, steps)

        env = machine.tab_env(machine.open("cat"))
        python = timer(machine, [[sys.executable, "-c", "pass"]], env)
        yield compare("a hook that needs an answer", "ms", asking, python, "python", rounds=3)

        report = ["roostctl", "tab", "report", "--source", "x", "--session-id", "1", "--claim"]
        reports = [[*report, "--lifecycle", state] for state in ("working", "waiting")]
        for name, argvs in (("roost ls", [["roost", "ls"]]), ("roostctl tab report", reports)):
            yield compare(name, "ms", timer(machine, argvs, env), python, "python", "<= 5", 3)
