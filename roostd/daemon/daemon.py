"""Puts the parts together. Each is handed what it needs, and none knows this module."""

import logging
import os
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from roostd import __version__
from roostd.daemon import manifests
from roostd.daemon.agent_ops import AgentOps
from roostd.daemon.checks import Doctor
from roostd.daemon.feature import Context
from roostd.daemon.hooks.desk import Desk
from roostd.daemon.hooks.intake import Intake
from roostd.daemon.hooks.spool import Spool
from roostd.daemon.hooks.transcripts import Transcripts
from roostd.daemon.hooks.wiring import Wiring
from roostd.daemon.hosts import routing
from roostd.daemon.hosts.fleet import Fleet
from roostd.daemon.hosts.ops import HostOps
from roostd.daemon.reactor import Reactor
from roostd.daemon.server.connection import Services
from roostd.daemon.server.listener import Listener
from roostd.daemon.server.ops import OpTable
from roostd.daemon.session_ops import SessionOps
from roostd.daemon.shutdown import Shutdown
from roostd.daemon.store.database import Store
from roostd.daemon.tabs.attach import Attaching
from roostd.daemon.tabs.choices import Choices
from roostd.daemon.tabs.lifetime import Home, Tabs
from roostd.daemon.tabs.live_tab import Terminals
from roostd.daemon.tabs.ops import TabOps
from roostd.daemon.tabs.project_ops import ProjectOps
from roostd.daemon.tabs.spawning import Spawner
from roostd.daemon.upkeep import AgentLink, ShellFiles, keep_up
from roostd.system import allocator, launch
from roostd.system.loop import Loop

log = logging.getLogger(__name__)

Feature = Callable[[Context], None]


def start(
    loop: Loop,
    state_dir: Path,
    run_dir: Path,
    file_limit: int,
    features: Iterable[Feature],
    menders: list[Callable[[], object]],
) -> Shutdown:
    allocator.return_large_blocks()
    test_mode, socket_path = os.environ.get("ROOST_TEST_MODE") == "1", run_dir / "roost.sock"
    reactor = Reactor(loop, Store(state_dir / "state.db"))
    manifests.take_brands(reactor)
    (shell_files := ShellFiles(state_dir / "shell")).mend()
    terminals, fleet = Terminals(reactor), Fleet(reactor)
    reactor.take_output = terminals.take_output

    spool, wiring = Spool(state_dir, run_dir, socket_path), Wiring(fleet, state_dir / "tab-wiring")
    desk, transcripts = Desk(reactor.workspace, spool), Transcripts(terminals)
    intake = Intake(terminals, spool, desk, transcripts)
    home = Home(state_dir, socket_path, spool.script, file_limit, test_mode)
    tabs = Tabs(terminals, home, wiring.for_tabs.environment)
    spawner = Spawner(reactor, tabs)

    ops = OpTable(test_mode=test_mode)
    session = SessionOps(reactor, ops, socket_path)
    attach = Attaching(terminals, fleet, session.session_id).handshake
    forward, log_path = partial(routing.forward, fleet), str(state_dir / "roostd.log")
    listener = Listener(Services(reactor, ops, forward, attach, log_path), socket_path)
    shutdown = Shutdown(reactor, tabs, fleet, listener)
    doctor = Doctor(tabs, intake, fleet)
    for part in (
        *(session, shutdown, doctor),
        *(ProjectOps(reactor.workspace, tabs), TabOps(tabs, fleet), spawner),
        Choices(reactor.workspace, tabs),
        *(AgentOps(terminals, fleet), desk, wiring, HostOps(reactor, fleet)),
    ):
        ops.add(part)

    starters: list[Callable[[], None]] = [tabs.finish_start, fleet.start]
    context = Context(
        *(reactor, terminals, fleet.links, ops.add, desk.advisers.append, desk.update_fast_path),
        *(starters.append, transcripts.reply_to, spawner.use_checkouts),
        open_tab=tabs.open_when_ready,
        add_checks=doctor.more_checks.append,
    )
    with reactor.apply():
        for install in features:
            install(context)
        tabs.start()
        intake.seating.start(tabs.keeping.link.pid)
    spool.keep_while(tabs.keeping.link.pid)
    intake.start()
    with reactor.apply():
        for starter in starters:
            starter()
    desk.update_fast_path()
    loop.spawn(wiring.start)
    listener.listen()
    # The link comes before the socket, so that whoever can connect again also has it.
    menders += [AgentLink().mend, reactor.saver.store.mend, listener.listen, intake.mend]
    menders += [desk.mend, shell_files.mend, tabs.keeping.mend, partial(wiring.mend, loop)]
    loop.spawn(partial(keep_up, reactor, [state_dir, run_dir, spool.folder], menders))
    followers: list[Callable[[], object]] = [
        intake.mend,
        partial(wiring.follow_brands, loop),
        terminals.look_again,
        desk.update_fast_path,
    ]
    loop.spawn(partial(manifests.follow, reactor, followers))
    if tabs.keeping.link.crashes:
        log.warning("the last daemon died: %s", launch.last_words(state_dir / launch.OUTPUT_FILE))
    log.info("roostd %s started with %d tabs", __version__, len(tabs.running))
    return shutdown
