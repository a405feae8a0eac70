"""The daemon's side of a set-up script. `prelude.py` is the tab's."""

import os
import sys
from contextlib import suppress
from pathlib import Path

from roost_protocol import RoostError, paths
from roost_protocol.events import AgentReportChanged, TabClosed
from roost_protocol.ref import LOCAL
from roostd.brands.matters import spelled_and_cut
from roostd.core.agent import Matter, State
from roostd.core.limits import MAX_MATTER_CHARS
from roostd.daemon.feature import PRELUDE_SOURCE, Context, LiveTab
from roostd.features.worktrees.trees import Repository
from roostd.git.names import shown
from roostd.git.repository import checkout_at

SCRIPT = ".roost/setup"
# In the worktree's git directory until the script has succeeded or been declined.
DUE_FILE = "roost-setup-due"
CONSENT_FOLDER = "setup-consent"
ASKED_FOLDER = "setup-asked"


async def mark_due(repository: Repository, path: str) -> None:
    if _script_for(repository, path):
        try:
            Path(await _due_file(path)).touch()
        except OSError as error:
            raise RoostError("failed", f"cannot set up {shown(path)}: {error.strerror}") from None


async def prelude_for(repository: Repository, path: str) -> list[str]:
    """What to put before the agent's command."""
    script = _script_for(repository, path)
    if not script or not os.path.exists(due := await _due_file(path)):
        return []
    consents = os.path.join(paths.state_dir(), CONSENT_FOLDER)
    job = (
        PRELUDE_SOURCE,
        script,
        path,
        repository.main,
        repository.place.common_dir,
        consents,
        str(_asked_folder()),
        due,
    )
    return [sys.executable, "-EP", str(Path(__file__).with_name("prelude.py")), *job]


def keep_set_up_busy(context: Context) -> None:
    """The prelude says only `blocked` and `idle`, since `working` would count as a turn."""
    reactor = context.reactor

    def on_report(changed: AgentReportChanged, host: str) -> None:
        if changed.presence == "idle" and host == LOCAL:
            tab = reactor.workspace.tabs.get(changed.tab_id)
            if tab and (agent := (status := reactor.status(tab)).agent):
                if agent.source == PRELUDE_SOURCE and agent.state is State.IDLE:
                    status.move(agent, State.WORKING)

    reactor.listen(AgentReportChanged, on_report)


def put_scripts_in_dialogs(context: Context) -> None:
    """From the prelude's copy, since the repository's file may have changed since it was read."""

    def on_settled(live: LiveTab) -> None:
        if not ((agent := live.agent) and agent.source == PRELUDE_SOURCE):
            return
        for dialog in (it for it in agent.dialogs if not it.matter.command):
            # A question about a script that has failed has no copy.
            with suppress(OSError), open(_asked_folder() / live.id, "rb") as copy:
                script = copy.read(4 * MAX_MATTER_CHARS + 1).decode(errors="replace")
                matter = Matter("start-up", command=spelled_and_cut(script))
                context.reactor.workspace.agents.keep_matter(agent, dialog, matter)

    def on_closed(closed: TabClosed, host: str) -> None:
        if host == LOCAL:
            with suppress(OSError):
                (_asked_folder() / closed.tab_id).unlink()

    context.terminals.on_settled.append(on_settled)
    context.reactor.listen(TabClosed, on_closed)


def _asked_folder() -> Path:
    return Path(paths.state_dir(), ASKED_FOLDER)


def _script_for(repository: Repository, path: str) -> str:
    """The branch's own, or else one that the user keeps out of git."""
    places = (os.path.join(it, SCRIPT) for it in (path, repository.main))
    return next(filter(os.path.isfile, places), "")


async def _due_file(path: str) -> str:
    return os.path.join((await checkout_at(path)).git_dir, DUE_FILE)
