"""Reports a second, beside `tmux -C set-option`.

Every report changes its tab's lifecycle, the store is on, and a subscriber reads every event.
"""

import json
import os
import selectors
import subprocess
import sys
import time
from itertools import cycle

from bench.common import compare, running_machine

SECONDS = 0.6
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
        self.requests = requests
        self.alternating = cycle(requests)
        self.tail = b""

    def send(self, count):
        data = next(self.alternating) if count == 1 else b"".join(self.requests) * (count // 2)
        os.write(self.write_fd, data)

    def receive(self):
        data = self.tail + os.read(self.read_fd, 1 << 20)
        assert b'"accepted":false' not in data[:200] and b"error" not in data[:200], data[:200]
        self.tail = data[len(data) - len(self.ending) + 1 :]
        return data.count(self.ending)

    def exchange(self, count):
        self.send(count)
        while count > 0:
            count -= self.receive()


def our_peer(machine, tab):
    machine.report(tab, "claim", lifecycle="working")
    base = {"tab_id": tab, "source": "tool", "ownership_action": "preserve"}
    requests = [
        json.dumps({"id": "1", "op": "tab.agent_report", "params": base | {"lifecycle": state}})
        for state in ("waiting", "working")
    ]
    raw = machine.raw_socket()
    raw.setblocking(True)
    return Peer(raw.fileno(), raw.fileno(), [line.encode() + b"\n" for line in requests], b"\n")


def tmux_peer(machine):
    client = machine.popen(*machine.tmux, "-C", "attach", "-f", "no-output", stdin=subprocess.PIPE)
    requests = [b"set-option -p @state %s\n" % state for state in (b"waiting", b"working")]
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


def measure():
    with running_machine() as machine:
        subscriber = subscribe(machine)
        ours, theirs = our_peer(machine, machine.open("cat")), tmux_peer(machine)
        for name, batch, target in (("pipelined by 200", 200, ""), ("ping-pong", 1, ">= 0.7")):
            yield compare(
                f"reports, {name}",
                "/s",
                lambda batch=batch: rate(ours, batch),
                lambda batch=batch: rate(theirs, batch),
                target=target,
            )
        our_crowd = [our_peer(machine, machine.open("cat")) for _ in range(50)]
        their_crowd = [tmux_peer(machine) for _ in range(50)]
        yield compare(
            "reports, 50 clients",
            "/s",
            lambda: crowd_rate(our_crowd),
            lambda: crowd_rate(their_crowd),
            target=">= 0.7",
        )
        assert subscriber.poll() is None, "the subscriber was dropped"
