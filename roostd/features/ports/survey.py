"""Which tab each listening socket belongs to. It blocks, so it runs in a thread.

A process is a tab's if it, or its nearest ancestor that says anything, is in the tab's session or
has the tab's variables. The variables are what is left of one that `setsid` and a double fork have
put in the background, as agents do.
"""

import os
import time
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field

import psutil

from roost_protocol import paths
from roost_protocol.limits import MAX_NAME_CHARS, MAX_PORTS_PER_TAB
from roost_protocol.shapes import Listening
from roost_protocol.text import one_line
from roostd.core.model import Process
from roostd.features.ports import sockets
from roostd.terminal import processes


@dataclass
class Survey:
    ports: dict[str, list[Listening]] = field(default_factory=dict)
    holders: set[Process] = field(default_factory=set)
    table: sockets.SocketTable | None = None


def take(tabs: Mapping[int, str], last: Survey | None) -> tuple[Survey, float]:
    """`tabs` has the ids by their programs' pids. Also returns the CPU seconds that it took."""
    began, table = time.thread_time(), sockets.read_table()
    unchanged = last if last and table is not None and table == last.table else None
    return unchanged or _walk(tabs, table), time.thread_time() - began


def _walk(tabs: Mapping[int, str], table: sockets.SocketTable | None) -> Survey:
    survey, owners = Survey(table=table), _Owners(tabs)
    found: defaultdict[str, dict[int, Listening]] = defaultdict(dict)
    for pid in [] if table == {} else psutil.pids():
        with suppress(psutil.Error, OSError):
            # With the table, sockets are the cheaper question. Without it, the tab is.
            if table is None and not owners.tab_of(pid):
                continue
            process = psutil.Process(pid)
            endpoints = sockets.endpoints_of(process, table)
            if endpoints and (tab_id := owners.tab_of(pid)):
                if _add(found[tab_id], process, endpoints):
                    survey.holders.add(processes.identity_of(process))
    survey.ports = {tab: [ports[at] for at in sorted(ports)] for tab, ports in found.items()}
    return survey


def _add(
    ports: dict[int, Listening], process: psutil.Process, endpoints: set[sockets.Endpoint]
) -> bool:
    """False if it adds nothing, as with a worker that shares its parent's socket."""
    added, program = False, one_line(process.name(), MAX_NAME_CHARS)
    for address, port in sorted(endpoints):
        if port not in ports and len(ports) < MAX_PORTS_PER_TAB:
            ports[port] = Listening(port, [], process.pid, program)
        if port in ports and address not in ports[port].addresses:
            ports[port].addresses.append(address)
            added = True
    return added


class _Owners:
    def __init__(self, tabs: Mapping[int, str]) -> None:
        self._tabs, self._socket = tabs, str(paths.own_socket())
        # Our own forwards are no tab's, wherever the daemon was started.
        self._known = {0: "", 1: "", os.getpid(): ""}

    def tab_of(self, pid: int) -> str:
        chain: list[int] = []
        tab_id = ""
        with suppress(psutil.Error, OSError):
            while pid not in self._known and len(chain) < processes.MAX_ANCESTORS:
                chain.append(pid)
                process = psutil.Process(pid)
                if tab_id := self._tabs.get(os.getsid(pid)) or self._named_by(process):
                    break
                pid = process.ppid()
        tab_id = tab_id or self._known.get(pid, "")
        self._known |= dict.fromkeys(chain, tab_id)
        return tab_id

    def _named_by(self, process: psutil.Process) -> str:
        try:
            variables = process.environ()
        except psutil.AccessDenied:
            return ""
        is_ours = variables.get("ROOST_SOCKET") == self._socket
        return variables.get("ROOST_TAB_ID", "") if is_ours else ""
