"""`replies.search`."""

import trio

from roost_protocol import RoostError
from roost_protocol.ops.history import Match, Matches, RepliesSearch
from roost_protocol.ref import Ref
from roost_protocol.shapes import Turn
from roost_protocol.text import undecorated
from roost_remote.failures import LinkFailure
from roost_remote.link import Link
from roostd.brands import BRANDS
from roostd.core.agent import Agent
from roostd.core.workspace import is_seat, title_for
from roostd.daemon.feature import Context, StoredReplies, handler
from roostd.features.search.query import Query

HOST_SECONDS = 8
# Asked of the index beyond the limit, since a few may be of turns that cannot be read.
SPARE_MATCHES = 100


class Finder:
    def __init__(self, context: Context, replies: StoredReplies) -> None:
        self._workspace, self._links = context.reactor.workspace, context.links
        self._replies = replies

    @handler
    async def search(self, params: RepliesSearch) -> Matches:
        found = await self._search_here(Query(params.text), params.limit)
        async with trio.open_nursery() as nursery:
            for link in self._links.values() if params.all_hosts else ():
                nursery.start_soon(_add_host, found, link, params)
        found.results.sort(key=lambda match: -match.at)
        found.more |= len(found.results) > params.limit
        del found.results[params.limit :]
        return found

    async def _search_here(self, query: Query, limit: int) -> Matches:
        keys = await self._replies.matching(query.expression, limit + SPARE_MATCHES)
        turns = {key: turn for key in keys if (turn := self._readable(key))}
        shown = list(turns)[:limit]
        snippets = await self._replies.map(query.snippet, shown)
        matches = [self._match(turns[key], it) for key, it in zip(shown, snippets, strict=True)]
        return Matches(matches, more=len(turns) > limit)

    def _readable(self, key: str) -> Turn | None:
        """A turn from outside any tab is reached only through its agent's record."""
        place_id, _, number = key.rpartition(".")
        turn = self._workspace.turns.find(place_id, int(number))
        is_readable = turn and turn.outcome and (not is_seat(place_id) or self._agent_of(turn))
        return turn if is_readable else None

    def _match(self, turn: Turn, snippet: str) -> Match:
        agents, agent = self._workspace.agents, self._agent_of(turn)
        at = turn.ended_at or turn.started_at
        match = Match(turn.tab_id, turn.number, turn.source, turn.session_id, at, snippet)
        if agent is None:
            return match
        holder = agents.that_had(turn.source, turn.session_id) or agent
        match.agent, match.title = agent.ref, self._title_of(agent)
        match.live = not holder.end and turn.session_id in ("", holder.session.id)
        match.resumable = not match.live and turn.source in BRANDS
        match.earlier_session = turn.session_id not in ("", agent.session.id)
        return match

    def _title_of(self, agent: Agent) -> str:
        place = self._workspace.find_place(agent.tab_id)
        if place and (place.agent_id == agent.id or place.wire.user_titled):
            return place.wire.session_name or undecorated(place.wire.title)
        cwd = agent.session.cwd or (agent.launch.cwd if agent.launch else "")
        return agent.tab_name or (title_for(cwd) if cwd else "")

    def _agent_of(self, turn: Turn) -> Agent | None:
        return self._workspace.agents.by_id.get(Ref.parse(turn.agent or "").agent_id or "")


async def _add_host(found: Matches, link: Link, params: RepliesSearch) -> None:
    label, why = link.host.label, f"it is {link.status.state}"
    try:
        if link.connected:
            why = f"it did not answer in {HOST_SECONDS} s"
            with trio.move_on_after(HOST_SECONDS):
                theirs = await link.call(params.NAME, Matches, text=params.text, limit=params.limit)
                for match in theirs.results[: params.limit]:
                    match.ref = str(Ref(label, match.ref))
                    match.agent = match.agent and str(Ref(label, match.agent))
                    found.results.append(match)
                found.more |= theirs.more
                return
    except LinkFailure as failure:
        why = failure.reason
    except RoostError as error:
        why = f"run `roost host update {label}`" if error.code == "unknown-op" else error.message
    found.warnings.append(f"{label} was not searched: {why}")
