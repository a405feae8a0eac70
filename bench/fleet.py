"""Fifty hosts of twenty tabs.

The hosts are simulated: fifty real SSH logins, each with its own bridge, all reach one daemon of
twenty tabs. So each report arrives fifty times, and the latency is that of one of those copies.
"""

import time

import psutil

from bench.common import Result, cpu_share, percentile, running_machine
from tests.harness.machine import Machine, wait_for
from tests.harness.sshd import Sshd

HOSTS, TABS, REPORTS = 50, 20, 100


def connect(client, labels):
    for label in labels:
        client.call("host.add", label=label, target="box")
        client.call("host.connect", id=label)

    def connected():
        return {host["state"] for host in client.call("host.status")["hosts"]} == {"connected"}

    wait_for(connected, lambda: client.call("host.status"), 300)


def latencies(client, host, tab):
    events, reporter, samples = client.client().subscribe(all_hosts=True), host.client(), []
    report = {"tab_id": tab, "source": "tool", "ownership_action": "claim"}
    for number in range(REPORTS):
        started, unseen = time.perf_counter(), HOSTS
        reporter.call("tab.agent_report", **report, lifecycle=("working", "waiting")[number % 2])
        while unseen:
            if next(events)["event"] == "agent_report.changed":
                samples.append((time.perf_counter() - started) * 1000)
                unseen -= 1
    return samples


def measure():
    host = Machine().start()
    try:
        tabs = [host.open("cat") for _ in range(TABS - 1)]
        with running_machine() as client:
            Sshd(host).admit(client)
            daemon = psutil.Process(client.pid())
            connect(client, ["first"])  # Loading asyncssh is no cost of a host.
            before, started = daemon.memory_info().rss, time.perf_counter()
            connect(client, [f"host{number}" for number in range(HOSTS - 1)])
            yield Result("50 simulated hosts: connect all", "s", [time.perf_counter() - started])
            p99 = percentile(latencies(client, host, tabs[0]), 0.99)
            yield Result("50 simulated hosts: report to visible, p99", "ms", [p99], target="<= 50")
            grown = (daemon.memory_info().rss - before) / (HOSTS - 1) / 1e6
            yield Result("50 simulated hosts: memory a host", "MB", [grown], target="<= 1")
            yield Result("50 simulated hosts: idle CPU", "%", [cpu_share([daemon], 10)])
    finally:
        host.destroy()
