"""Memory and descriptors do not grow: the daemons', the keepers' and the web server's."""

import time

import psutil

from bench.soak.fleet import pair_of

MAX_MEMORY_GROWTH_MIB = 8
# For the connections of the activities, which never all rest at once.
MAX_DESCRIPTOR_GROWTH = 16


def sample(fleet, web):
    """The least of several looks, which leaves out hooks and calls that are under way."""
    processes = {
        f"{name} {role}": process
        for name, machine in fleet.machines.items()
        for role, process in pair_of(machine).items()
    } | {"web server": psutil.Process(web.process.pid)}
    looks = [time.sleep(0.1) or [it.num_fds() for it in processes.values()] for _ in range(20)]
    return {
        name: (process.memory_info().rss / 2**20, min(look[at] for look in looks))
        for at, (name, process) in enumerate(processes.items())
    }


def check(fleet, samples):
    print(f"| Process | {' | '.join(samples)} |\n|---|---|---|---|")
    for name in samples["late"]:
        early, calm, late = (sample[name] for sample in samples.values())
        cells = (f"{memory:.1f} MiB, {fds} fds" for memory, fds in (early, calm, late))
        print(f"| {name} | {' | '.join(cells)} |")
        # It alone lives through the whole run, so it would show what each outage leaks.
        before = early[0] if name == "web server" else max(early[0], calm[0])
        if late[0] - before > MAX_MEMORY_GROWTH_MIB:
            fleet.fault(f"the {name}'s memory grew")
        if late[1] - min(early[1], calm[1]) > MAX_DESCRIPTOR_GROWTH:
            fleet.fault(f"the {name}'s descriptors grew")
