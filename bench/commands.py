"""What one hook or command costs, from its start to its exit."""

import json
import shlex
import statistics
import subprocess
import sys
import time
from itertools import cycle

from bench.common import compare, running_machine
from bench.reports import subscribe
from roostd.brands.base import hook_command

RUNS = 25


def timer(machine, argvs, env, payloads=(b"",)):
    argvs, payloads = cycle(argvs), cycle(payloads)

    def once():
        started = time.perf_counter()
        subprocess.run(
            next(argvs),
            input=next(payloads),
            env=machine.env | env,
            stdout=subprocess.DEVNULL,
            check=True,
        )
        return (time.perf_counter() - started) * 1000

    return lambda: statistics.median(once() for _ in range(RUNS))


def payloads(*events, **fields):
    fields |= {"session_id": "s1", "padding": "x" * 1000}
    return [json.dumps({"hook_event_name": event, **fields}).encode() for event in events]


def measure():
    with running_machine() as machine:
        subscribe(machine)
        tab = machine.open("cat")
        machine.hook(tab, "UserPromptSubmit")
        env, ours = machine.tab_env(tab), hook_command("claude")
        set_option = shlex.join([*machine.tmux, "set-option", "-p", "@state", "working"])
        theirs = ours.replace('"${ROOST_AGENT_HOOK:-}" agent-hook claude', set_option)
        python = timer(machine, [[sys.executable, "-c", "pass"]], env)

        tools = payloads("PermissionRequest", "PostToolUse", tool_name="Bash")
        hooks = [timer(machine, [["sh", "-c", command]], env, tools) for command in (ours, theirs)]
        yield compare("a tool hook", "ms", *hooks, target="<= 1.2")
        asking = timer(machine, [["sh", "-c", ours]], env, payloads("UserPromptSubmit", "Stop"))
        yield compare("a hook that needs an answer", "ms", asking, python, "python", "<= 1.3")

        report = ["roostctl", "tab", "report", "--source", "x", "--session-id", "1", "--claim"]
        reports = [[*report, "--lifecycle", state] for state in ("working", "waiting")]
        for name, argvs in (("roost ls", [["roost", "ls"]]), ("roostctl tab report", reports)):
            yield compare(name, "ms", timer(machine, argvs, env), python, "python", "<= 5")
