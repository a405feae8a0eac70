"""Hooks that reach an agent through a tab's environment.

The files are in our own state directory, so nothing of the user's is edited.
"""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from itertools import product
from pathlib import Path

from roost_protocol import RoostError
from roostd import __version__, settings
from roostd.brands import BRANDS, Brand
from roostd.brands.tables import TabFolder, Version
from roostd.system import state_files
from roostd.wiring import edits, key, plan
from roostd.wiring.plugins import plugin_text
from roostd.wiring.versions import installed_versions

SETTING = "tab-wiring"
FOLDER = "tab-wiring"  # In the state directory.
# The extra argument of these hooks' command, which tells them from their twins in the settings.
TAB_ROUTE = "tab"
PLUGIN_MANIFEST = {"name": "roostd", "version": __version__, "description": "Reports to roostd"}


def is_on(chosen: settings.Settings) -> bool:
    return chosen.flag(SETTING) and key.parse(chosen.text(key.NAME)).state != "off"


class TabWiring:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.write_files()

    def write_files(self) -> None:
        folder = self._folder
        for brand in BRANDS.values():
            if route := brand.tab.folder:
                self._write(folder / brand.name / route.manifest_file, json.dumps(PLUGIN_MANIFEST))
                if not (folder / brand.name / route.hooks_file).exists():
                    self._match(brand, [])
            if brand.tab.script:
                self._write(folder / brand.plugins[0].source, plugin_text(brand.plugins[0].source))

    def match_versions(self) -> None:
        """Blocks while the agents say which version they are."""
        home = Path.home()
        for brand in BRANDS.values() if is_on(settings.load()) else ():
            if brand.tab_variables:
                installed = edits.is_installed(brand, home)
                self._match(brand, installed_versions(brand, home) if installed else [])

    def environment(self, env: Mapping[str, str]) -> dict[str, str]:
        """`env` with our wiring, in place of any that it has from the tab that it came from."""
        chosen, wired = settings.load(), dict(env)
        for brand in BRANDS.values():
            self._unwire(brand, wired)
            if switch := brand.tab.server_switch:
                wired[switch] = str(int(chosen.flag("BRAND-server", brand.name)))
            if is_on(chosen):
                wired |= self._variables(brand, wired)
        return wired

    def _unwire(self, brand: Brand, env: dict[str, str]) -> None:
        """That tab may be another daemon's, whose folder has the same name as ours."""
        for name in brand.tab.always_set:
            if env.get(name) == "":
                del env[name]
        if (route := brand.tab.folder) and route.variable in env:
            folders = env.pop(route.variable).split(os.pathsep)
            if kept := [it for it in folders if not self._is_our_plugin(Path(it), brand, route)]:
                env[route.variable] = os.pathsep.join(kept)
        if (script := brand.tab.script) and script.variable in env:
            ours = f"/{self._folder.name}/{brand.plugins[0].source}"
            with suppress(ValueError, TypeError, KeyError):  # Not ours to mend.
                content = json.loads(env[script.variable])
                listed = content[script.key]
                if any(str(it).endswith(ours) for it in listed):
                    content[script.key] = [it for it in listed if not str(it).endswith(ours)]
                    env[script.variable] = json.dumps(content)
                    if content == {script.key: []}:
                        del env[script.variable]

    def _is_our_plugin(self, path: Path, brand: Brand, route: TabFolder) -> bool:
        if path.parts[-2:] != (self._folder.name, brand.name):
            return False
        try:
            name = json.loads((path / route.manifest_file).read_bytes())["name"]
        except (OSError, ValueError, TypeError, KeyError):
            return not os.path.exists(path)
        return bool(name == PLUGIN_MANIFEST["name"])

    def _variables(self, brand: Brand, env: Mapping[str, str]) -> dict[str, str]:
        added = {name: env.get(name, "") for name in brand.tab.always_set}
        plugin, route, script = self._folder / brand.name, brand.tab.folder, brand.tab.script
        if route and (plugin / route.hooks_file).exists() and not _policy_forbids(route):
            folders = [*env.get(route.variable, "").split(os.pathsep), str(plugin)]
            added[route.variable] = os.pathsep.join(dict.fromkeys(filter(None, folders)))
        if script and (path := self._folder / brand.plugins[0].source).exists():
            if not self._too_new_mark(brand).exists():
                with suppress(ValueError, TypeError, AttributeError):  # Not ours to mend.
                    content = json.loads(env.get(script.variable) or "{}")
                    if path.as_uri() not in content.setdefault(script.key, []):
                        content[script.key].append(path.as_uri())
                    added[script.variable] = json.dumps(content)
        return added

    def _match(self, brand: Brand, versions: list[Version]) -> None:
        if route := brand.tab.folder:
            hooks = plan.wire(None, brand.shared_hooks(min(versions, default=None), TAB_ROUTE))
            self._write(self._folder / brand.name / route.hooks_file, hooks)
        if brand.tab.script and all(map(brand.plugins[0].suits, versions)):
            with suppress(OSError):
                self._too_new_mark(brand).unlink()
        elif brand.tab.script:
            self._write(self._too_new_mark(brand), "")

    def _too_new_mark(self, brand: Brand) -> Path:
        """The script itself stays, since open tabs name it."""
        return self._folder / "-".join(map(str, (brand.name, *brand.plugins[0].before)))

    def _write(self, path: Path, text: str) -> None:
        with suppress(OSError, RoostError):  # Without the file, a tab is simply not wired.
            for folder in reversed(path.parents):
                if folder.is_relative_to(self._folder):
                    state_files.private_dir(folder)
            state_files.replace_file(path, text.encode())


def _policy_forbids(route: TabFolder) -> bool:
    for folder, pattern in product(route.policy_dirs, route.policy_files):
        for path in Path(folder).glob(pattern):
            with suppress(OSError, ValueError, AttributeError):
                if json.loads(path.read_bytes()).get(route.policy_key):
                    return True
    return False
