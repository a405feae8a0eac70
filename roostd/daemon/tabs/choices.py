"""What a client offers before a spawn: this machine's brands and directories."""

import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import TypeVar

import trio

from roost_protocol import RoostError
from roost_protocol.ops import spawning as ops
from roostd.brands import BRANDS
from roostd.core.workspace import Workspace
from roostd.daemon.server.ops import handler
from roostd.daemon.tabs.lifetime import Tabs
from roostd.daemon.tabs.spawning import login_environment

T = TypeVar("T")

MAX_SUGGESTIONS = 50
MAX_ENTRIES_READ = 20_000
MAX_LOOKS_AT_ONCE = 8


class Choices:
    def __init__(self, workspace: Workspace, tabs: Tabs) -> None:
        self._workspace, self._tabs = workspace, tabs
        # A mount that hangs keeps its threads, and must not use up those of the whole daemon.
        self._threads = trio.CapacityLimiter(MAX_LOOKS_AT_ONCE)

    @handler
    async def brands(self, params: ops.BrandInstalled) -> ops.InstalledBrands:
        # A brand's other programs may be helpers, or an editor of the same name.
        known = [
            ops.InstalledBrand(brand.name, brand.title, [brand.programs[0]])
            for brand in sorted(BRANDS.values(), key=lambda it: it.title.casefold())
            if brand.programs
        ]
        return await self._look(partial(_installed, known, self._tabs.own_environment()))

    @handler
    async def directories(self, params: ops.DirectorySuggest) -> ops.Directories:
        workspace = self._workspace
        tabs = sorted((it.wire for it in workspace.tabs.values()), key=lambda it: -it.last_active)
        used = [tab.checkout.repository if tab.checkout else tab.cwd for tab in tabs]
        used += [project.cwd for project in workspace.projects.values()]
        used += [it.launch.cwd for it in reversed(workspace.agents.by_id.values()) if it.launch]
        return await self._look(partial(_suggest, params.text, list(dict.fromkeys(used))))

    async def _look(self, look: Callable[[], T]) -> T:
        return await trio.to_thread.run_sync(look, abandon_on_cancel=True, limiter=self._threads)


def _installed(known: list[ops.InstalledBrand], own: dict[str, str]) -> ops.InstalledBrands:
    try:
        path = login_environment(own, {})[0]["PATH"]
    except RoostError as error:
        raise RoostError(error.code, error.message.partition("since ")[2]) from None
    return ops.InstalledBrands([it for it in known if shutil.which(it.argv[0], path=path)])


def _suggest(text: str, used: list[str]) -> ops.Directories:
    completions = _completions(text) if text and text.isprintable() else []
    wanted = text.casefold()
    recent = (
        _abbreviated(path)
        for path in used
        if wanted in _abbreviated(path).casefold() and path.isprintable() and os.path.isdir(path)
    )
    found = list(dict.fromkeys([*completions, *islice(recent, MAX_SUGGESTIONS)]))
    shared = os.path.commonprefix(completions)  # noqa: RUF071, as it is for part of a name.
    shared += "/" * (len(completions) == 1)
    return ops.Directories(found[:MAX_SUGGESTIONS], shared or text)


def _completions(text: str) -> list[str]:
    if not text.startswith(("/", "~/")):
        text = "~/" if text == "~" else text if text.startswith("~") else f"~/{text}"
    parent, _, start = text.rpartition("/")
    names = []
    with suppress(OSError), os.scandir(os.path.expanduser(f"{parent}/")) as entries:
        for entry in islice(entries, MAX_ENTRIES_READ):
            name = entry.name
            if name.startswith(start) and (start or name[0] != ".") and name.isprintable():
                names += [name] * os.path.isdir(entry)
    return [f"{parent}/{name}" for name in sorted(names, key=str.casefold)]


def _abbreviated(path: str) -> str:
    home = os.path.expanduser("~").rstrip("/")
    return f"~{path[len(home) :]}" if home and f"{path}/".startswith(f"{home}/") else path
