"""Whether a client runs under an agent. This stops accidents: a process can always detach."""

import os
from contextlib import suppress

import psutil

from roostd.brands import BRANDS
from roostd.brands.programs import brand_run_by
from roostd.core.agent import BY_HAND
from roostd.core.model import Process
from roostd.core.workspace import Workspace
from roostd.terminal import processes


def agent_above(workspace: Workspace, pid: int) -> str | None:
    """Words for the agent that this process is, or runs under."""
    known = _agents_by_process(workspace)
    tab_programs = {tab.child for tab in workspace.tabs.values()}
    for process in processes.lineage(pid):
        with suppress(psutil.Error, OSError):
            identity = processes.identity_of(process)
            if found := known.get(identity) or _unreported_agent(process):
                return found
            if identity in tab_programs:
                break  # Whoever started the daemon does not own its tabs.
    return None


def _agents_by_process(workspace: Workspace) -> dict[Process, str]:
    found = {}
    for agent in workspace.agents.live.values():
        tab = workspace.tabs.get(agent.tab_id)
        process = agent.watched or (tab.child if tab and agent.present else None)
        if process and agent.source not in BY_HAND:
            found[process] = f"agent {agent.ref}"
    return found


def _unreported_agent(process: psutil.Process) -> str | None:
    """One of this user's, by its program or by the variable that it gives its commands."""
    variables = process.environ()
    if variables.get("HOME") != os.environ.get("HOME"):
        return None
    if brand := brand_run_by(process.cmdline()):
        return brand.title
    marked = (it for it in BRANDS.values() if it.tab.marker and it.tab.marker in variables)
    return next((f"{it.title} (${it.tab.marker} is set)" for it in marked), None)
