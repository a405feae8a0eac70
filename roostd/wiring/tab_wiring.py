"""Hooks that reach Claude Code and OpenCode through a tab's environment.

The files are in our own state directory, so nothing of the user's is edited.
"""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from roost_protocol import RoostError
from roostd import __version__
from roostd.brands import BRANDS, claude, opencode
from roostd.brands.base import Version
from roostd.system import config, state_files
from roostd.wiring import edits, key, plan
from roostd.wiring.plugins import plugin_text
from roostd.wiring.versions import installed_version

# The extra argument of these hooks' command, which tells them from their twins in the settings.
TAB_ROUTE = "tab"
CLAUDE_POLICY_DIRS = ("/etc/claude-code", "/Library/Application Support/ClaudeCode")


def is_on(settings: config.Config) -> bool:
    return settings.flag("tab-wiring", True) and key.parse(settings.get(key.NAME)).state != "off"


class TabWiring:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._claude_plugin = folder / "claude"
        self._claude_hooks = self._claude_plugin / "hooks/hooks.json"
        self._opencode_plugin = folder / "opencode.js"
        # OpenCode 2 cannot load the plugin, and takes the variable in place of the user's config.
        self._opencode_is_newer = folder / "opencode-2"
        manifest = {"name": "roostd", "version": __version__, "description": "Reports to roostd"}
        self._write(self._claude_plugin / ".claude-plugin/plugin.json", json.dumps(manifest))
        self._write(self._opencode_plugin, plugin_text("opencode.js"))
        if not self._claude_hooks.exists():
            self._write_claude_hooks(None)

    def match_versions(self) -> None:
        """Blocks while the agents say which version they are."""
        if not is_on(config.load()):
            return
        self._write_claude_hooks(_version_of("claude"))
        if opencode.is_second_generation(_version_of("opencode")):
            self._write(self._opencode_is_newer, "")
        else:
            with suppress(OSError):
                self._opencode_is_newer.unlink()

    def environment(self, env: Mapping[str, str]) -> dict[str, str]:
        settings, added = config.load(), {}
        added["ROOST_OPENCODE_SERVER"] = str(int(settings.flag("opencode-server", False)))
        if not is_on(settings):
            return added
        # Codex then skips its shared server, which runs all hooks as its first tab's (0.177.3).
        added["CODEX_EXEC_SERVER_URL"] = env.get("CODEX_EXEC_SERVER_URL", "")
        if self._claude_hooks.exists() and not _policy_forbids_plugins():
            folders = [
                *env.get("CLAUDE_CODE_PLUGIN_DIRS", "").split(os.pathsep),
                str(self._claude_plugin),
            ]
            added["CLAUDE_CODE_PLUGIN_DIRS"] = os.pathsep.join(dict.fromkeys(filter(None, folders)))
        if self._opencode_plugin.exists() and not self._opencode_is_newer.exists():
            with suppress(ValueError, TypeError, AttributeError):  # Then it is not ours to mend.
                content = json.loads(env.get("OPENCODE_CONFIG_CONTENT") or "{}")
                if (ours := self._opencode_plugin.as_uri()) not in content.setdefault("plugin", []):
                    content["plugin"].append(ours)
                added["OPENCODE_CONFIG_CONTENT"] = json.dumps(content)
        return added

    def _write_claude_hooks(self, version: Version | None) -> None:
        (hooks,) = claude.wiring(version, TAB_ROUTE)
        self._write(self._claude_hooks, plan.wire(None, hooks))

    def _write(self, path: Path, text: str) -> None:
        with suppress(OSError, RoostError):  # Without the file, a tab is simply not wired.
            for folder in reversed(path.parents):
                if folder.is_relative_to(self._folder):
                    state_files.private_dir(folder)
            state_files.replace_file(path, text.encode())


def _version_of(name: str) -> Version | None:
    agent, home = BRANDS[name], Path.home()
    return installed_version(agent, home) if edits.is_installed(agent, home) else None


def _policy_forbids_plugins() -> bool:
    """Under such a policy, Claude would refuse to start."""
    for folder in map(Path, CLAUDE_POLICY_DIRS):
        for path in (folder / "managed-settings.json", *folder.glob("managed-settings.d/*.json")):
            with suppress(OSError, ValueError, AttributeError):
                if json.loads(path.read_bytes()).get("disableSideloadFlags"):
                    return True
    return False
