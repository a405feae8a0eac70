"""Ports that stay a test's own, also while nothing listens on them."""

import random
import socket
from contextlib import ExitStack, suppress

# Below those that the kernel gives out, to `bind(0)` and to outgoing connections alike. One of
# those can go to another process between a test's choosing it and a program's listening on it.
PORTS = range(21000, 31000)


def own_port(machine):
    """Other workers keep off it for as long as we hold the UDP port of the same number."""
    # Not the lowest, which a test that is just ending may still dial.
    for port in random.SystemRandom().sample(PORTS, 100):
        with suppress(OSError), ExitStack() as claim:
            claim.enter_context(socket.socket(type=socket.SOCK_DGRAM)).bind(("127.0.0.1", port))
            socket.create_server(("127.0.0.1", port)).close()
            machine.cleanups.append(claim.pop_all().close)
            return port
    raise OSError(f"no port is free in {PORTS}")
