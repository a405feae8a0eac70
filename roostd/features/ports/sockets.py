"""The kernel's listening TCP sockets. These calls block, so they belong in a thread."""

import os
import socket
import struct
import sys
from contextlib import suppress

import psutil

# An address and a port.
Endpoint = tuple[str, int]
# By what a descriptor's link in /proc says.
SocketTable = dict[str, Endpoint]

_TABLES = {"/proc/net/tcp": socket.AF_INET, "/proc/net/tcp6": socket.AF_INET6}
_LISTEN = "0A"


def read_table() -> SocketTable | None:
    """The whole machine's, or None where only root may have that, as on macOS."""
    if sys.platform != "linux":
        return None
    table = {}
    for path, family in _TABLES.items():
        with suppress(OSError), open(path) as lines:  # A kernel may lack IPv6.
            next(lines, None)
            for fields in map(str.split, lines):
                if fields[3] != _LISTEN:
                    break  # Listeners come first, and a server may have a million of the rest.
                table[f"socket:[{fields[9]}]"] = _endpoint(fields[1], family)
    return table


def endpoints_of(process: psutil.Process, table: SocketTable | None) -> set[Endpoint]:
    if table is None:
        listening = (it for it in process.net_connections("tcp") if it.status == psutil.CONN_LISTEN)
        return {(it.laddr.ip, it.laddr.port) for it in listening if it.laddr}
    # psutil would read the kernel's tables again for each process.
    found, folder = set(), f"/proc/{process.pid}/fd"
    for name in os.listdir(folder):
        with suppress(OSError):
            if endpoint := table.get(os.readlink(f"{folder}/{name}")):
                found.add(endpoint)
    return found


def _endpoint(text: str, family: int) -> Endpoint:
    """The address is printed as 32-bit words, each in the machine's own byte order."""
    address, port = text.split(":")
    words = [int(address[at : at + 8], 16) for at in range(0, len(address), 8)]
    return socket.inet_ntop(family, struct.pack(f"={len(words)}I", *words)), int(port, 16)
