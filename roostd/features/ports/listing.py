"""`ports.list`: a fresh look here and on each host."""

import trio
from msgspec import structs

from roost_protocol import RoostError
from roost_protocol.ops.ports import Ports, PortsList, TabPort, UnaskedHost
from roost_protocol.ref import LOCAL, Ref
from roost_remote.failures import LinkFailure
from roost_remote.link import Link
from roostd.daemon.feature import Caller, Context, handler
from roostd.features.ports.forwarding import Forwards, too_old, why_away
from roostd.features.ports.watching import Watcher

HOST_SECONDS = 5


class Lister:
    def __init__(self, context: Context, watcher: Watcher, forwards: Forwards) -> None:
        self._workspace, self._links = context.reactor.workspace, context.links
        self._watcher, self._forwards = watcher, forwards

    @handler
    async def list_ports(self, params: PortsList, caller: Caller) -> Ports:
        links = [] if caller.remote else list(self._links.values())
        answers: dict[Link, list[TabPort] | str] = {}

        async def ask(link: Link) -> None:
            answers[link] = await _ports_of(link)

        async with trio.open_nursery() as nursery:
            for link in links:
                nursery.start_soon(ask, link)
            await self._watcher.look(afresh=True)
        found = Ports(self._own(), [] if caller.remote else self._forwards.described(), [])
        for link in links:
            if isinstance(answer := answers[link], str):
                found.unasked.append(UnaskedHost(link.host.label, answer))
            else:
                found.ports += answer
        return found

    def _own(self) -> list[TabPort]:
        return [
            TabPort(*structs.astuple(it), host=LOCAL, tab=tab.id, title=tab.title)
            for tab in (state.wire for state in self._workspace.tabs.values())
            for it in tab.ports or ()
        ]


async def _ports_of(link: Link) -> list[TabPort] | str:
    """Or why they are not known."""
    label = link.host.label
    if not link.connected:
        return why_away(link)
    with trio.move_on_after(HOST_SECONDS):
        try:
            theirs = (await link.call(PortsList.NAME, Ports)).ports
        except LinkFailure as failure:
            return f"{label}: {failure.reason}"
        except RoostError as error:
            return too_old(link) if error.code == "unknown-op" else f"{label}: {error.message}"
        return [structs.replace(it, host=label, tab=str(Ref(label, it.tab))) for it in theirs]
    return f"{label} did not answer in {HOST_SECONDS} s"
