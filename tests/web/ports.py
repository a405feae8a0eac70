"""Ports that stay a test's own, also while nothing listens on them."""

import socket
from contextlib import ExitStack, suppress

# Below those that the kernel gives out, to `bind(0)` and to outgoing connections alike.
PORTS = range(21000, 22000)


def own_port(machine):
    """Other workers keep off it for as long as we hold the UDP port of the same number."""
    for port in PORTS:
        with suppress(OSError), ExitStack() as claim:
            claim.enter_context(socket.socket(type=socket.SOCK_DGRAM)).bind(("127.0.0.1", port))
            socket.create_server(("127.0.0.1", port)).close()
            machine.cleanups.append(claim.pop_all().close)
            return port
    raise OSError(f"no port is free in {PORTS}")
