"""Find a hook's tab and process from what is known, never from timing or likeness."""

from msgspec.structs import replace

from roostd.brands import Brand
from roostd.core.hook import Hook, Origin
from roostd.daemon.hooks.spool import Spooled
from roostd.daemon.tabs.live_tab import LiveTab, Terminals
from roostd.terminal import origin


def place(
    terminals: Terminals, entry: Spooled, brand: Brand, hook: Hook
) -> tuple[LiveTab | None, Origin] | origin.Misplaced:
    running, reactor = terminals.running, terminals.reactor
    agent = reactor.workspace.agents.in_session(hook.source, hook.session_id)
    stranger = bool(agent and agent.process and entry.agent_pid not in (0, agent.process.pid))
    is_known = agent and (agent.tab_id == entry.tab_id or agent.process is None)
    if agent and is_known and not hook.may_claim and not stranger:
        return running.get(agent.tab_id), Origin()
    named = running.get(entry.tab_id)
    source = origin.trace(
        brand,
        entry.pid if entry.fresh else None,
        entry.agent_pid,
        named.tab.child if named else None,
        named.pump.foreground() if named else 0,
    )
    if isinstance(source, Origin):
        return named, replace(source, stranger=stranger)
    if is_known and not hook.may_claim:
        return named, Origin()
    if brand.shared_server and len(hook.session_id) >= brand.shared_server.id_in_title:
        start = hook.session_id[: brand.shared_server.id_in_title]
        with reactor.apply(*running):  # The title may be in output that is still unread.
            titled = [live for live in running.values() if start in live.program_title]
        if len(titled) == 1:
            return titled[0], Origin()
    return source
