"""Reports a second, beside `set-option` through `tmux -C`.

The reports are whole turns: working, a detail, waiting with an alert, working, and finished with
an alert. They go round 20 tabs, the store is on, and a subscriber reads every event. tmux gets the
same words as one option of each of 20 panes. A round sends batches for 0.6 s, and waits for each
batch's replies. In a git checkout, each turn also asks for its two snapshots.
"""

import json
import os
import selectors
import subprocess
import sys
import time
from itertools import cycle, islice

from bench.agents import checkouts
from bench.common import compare, running_machine

SECONDS, TABS = 0.6, 20
ALERT = {"attention": "set", "title": "Agent"}
TURN = (
    {"lifecycle": "working", "attention": "clear"},
    {"detail": "running the tests"},
    {"lifecycle": "waiting", **ALERT, "body": "Allow Bash: make test?"},
    {"lifecycle": "working", "attention": "clear"},
    {"lifecycle": "finished", **ALERT, "body": "All 212 tests pass."},
)
SUBSCRIBER = """
import socket, sys
stream = socket.socket(socket.AF_UNIX)
stream.connect(sys.argv[1])
stream.sendall(b'{"id":"1","op":"events.subscribe"}\\n')
print(len(stream.recv(999)), flush=True)
while stream.recv(1 << 20):
    pass
"""


class Peer:
    """A connection that sends prepared requests and counts the replies."""

    def __init__(self, write_fd, read_fd, requests, ending):
        self.write_fd, self.read_fd, self.ending = write_fd, read_fd, ending
        self.requests, self.sent = cycle(requests), 0
        self.tail = b""

    def send(self, count):
        self.sent += count
        os.write(self.write_fd, b"".join(islice(self.requests, count)))

    def receive(self):
        data = self.tail + os.read(self.read_fd, 1 << 20)
        assert b'"accepted":false' not in data[:200] and b"error" not in data[:200], data[:200]
        self.tail = data[len(data) - len(self.ending) + 1 :]
        return data.count(self.ending)

    def exchange(self, count):
        self.send(count)
        while count > 0:
            count -= self.receive()


def our_peer(machine, *tabs):
    for tab in tabs:
        machine.report(tab, "claim")
    base = {"source": "tool", "ownership_action": "preserve"}
    requests = [
        json.dumps({"id": "1", "op": "tab.agent_report", "params": {"tab_id": tab} | base | step})
        for step in TURN
        for tab in tabs
    ]
    raw = machine.raw_socket()
    raw.setblocking(True)
    return Peer(raw.fileno(), raw.fileno(), [line.encode() + b"\n" for line in requests], b"\n")


def tmux_peer(machine, panes=("%0",)):
    client = machine.popen(*machine.tmux, "-C", "attach", "-f", "no-output", stdin=subprocess.PIPE)
    requests = [
        f"set-option -p -t {pane} @state '{' '.join(step.values())}'\n".encode()
        for step in TURN
        for pane in panes
    ]
    peer = Peer(client.stdin.fileno(), client.stdout.fileno(), requests, b"%end")
    while not peer.receive():  # The reply to `attach` itself.
        pass
    return peer


def rate(peer, batch):
    started, count = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - started) < SECONDS:
        peer.exchange(batch)
        count += batch
    return count / elapsed


def crowd_rate(peers):
    with selectors.DefaultSelector() as selector:
        for peer in peers:
            selector.register(peer.read_fd, selectors.EVENT_READ, peer)
            peer.send(1)
        started, count = time.perf_counter(), 0
        while selector.get_map():
            over = time.perf_counter() - started > SECONDS
            for key, _ in selector.select():
                if key.data.receive():
                    count += 1
                    selector.unregister(key.fd) if over else key.data.send(1)
        return count / (time.perf_counter() - started)


def subscribe(machine):
    subscriber = machine.popen(sys.executable, "-c", SUBSCRIBER, machine.socket)
    subscriber.stdout.readline()
    return subscriber


def check_turns(machine, peer, tabs):
    """Every five reports have made a turn."""
    peer.exchange(-peer.sent % (len(TURN) * len(tabs)))
    for tab in tabs:
        last = machine.call("tab.why", tab_id=tab)["turns"][-1]
        assert (last["number"], last["outcome"]) == (peer.sent / len(TURN) / len(tabs), "done")


def measure():
    with running_machine() as machine:
        subscriber = subscribe(machine)
        new_pane = [*machine.tmux, "new-window", "-dP", "-F", "#{pane_id}", "cat"]
        panes = [machine.run(*new_pane).stdout.strip() for _ in range(TABS)]
        tabs = [machine.open("cat") for _ in range(TABS)]
        ours, theirs = our_peer(machine, *tabs), tmux_peer(machine, panes)

        def race(name, ours, batch, target=""):
            sides = (lambda: rate(ours, batch), lambda: rate(theirs, batch))
            return compare(f"reports, {name}", "/s", *sides, target=target)

        yield race("pipelined by 200", ours, 200, ">= 1")
        yield race("one at a time", ours, 1)
        check_turns(machine, ours, tabs)

        our_crowd = [our_peer(machine, machine.open("cat")) for _ in range(TABS)]
        their_crowd = [tmux_peer(machine, [pane]) for pane in panes]
        crowds = (lambda: crowd_rate(our_crowd), lambda: crowd_rate(their_crowd))
        yield compare(f"reports, one at a time from {TABS} clients", "/s", *crowds)

        tabs = [machine.open("cat", cwd=str(folder)) for folder in checkouts(machine, TABS)]
        yield race("pipelined, in git checkouts", ours := our_peer(machine, *tabs), 200)
        check_turns(machine, ours, tabs)
        assert subscriber.poll() is None, "the subscriber was dropped"
