"""What a tab's program finds in its environment."""

import re
import sys
from collections.abc import Mapping

from roostd import __version__
from roostd.brands import BRANDS
from roostd.system import user
from roostd.system.user import SHELLS as SHELLS
from roostd.system.user import is_interactive_shell as is_interactive_shell
from roostd.terminal import shell

# Set by `client-bridge`, whose daemon lacks the PATH that the user's profile would give it.
LOGIN_SHELLS = "ROOST_LOGIN_SHELLS"

# What names the terminal, multiplexer or agent that the daemon happened to be started from. An
# agent that finds these takes itself for a nested one. Settings and keys are not among them.
_TERMINAL_VARIABLES = r"""
    TERMINFO|COLUMNS|LINES|SHLVL|OLDPWD|_|ROOST_TEST_MODE|ROOST_LOGIN_SHELLS|AGENT|AI_AGENT
    |TMUX|TMUX_PANE|STY|WINDOW|TERMCAP|ZELLIJ(_SESSION_NAME|_PANE_ID)?|HERDR_.*|SSH_TTY|GPG_TTY
    |TERM_SESSION_ID|ITERM_.*|LC_TERMINAL.*|KITTY_(WINDOW_ID|PID|LISTEN_ON)|WEZTERM_PANE|VTE_VERSION
    |WT_SESSION|WINDOWID|GHOSTTY_.*|VSCODE_(INJECTION|SHELL_INTEGRATION|NONCE|GIT_IPC_.*|IPC_.*|PID)
    |GNOME_TERMINAL_.*|KONSOLE_.*|ALACRITTY_.*|TILIX_ID|TERMINATOR_.*|WT_PROFILE_ID|XTERM_.*
    |KITTY_PUBLIC_KEY|WEZTERM_UNIX_SOCKET"""
# What agents set so that the commands they run never wait for a person.
UNATTENDED = {
    "GIT_EDITOR": "true",
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "GH_PAGER": "cat",
    "NO_COLOR": "1",
}


@BRANDS.derived
def _inherited() -> list[re.Pattern[str]]:
    """Apart, since patterns that are each sound need not be so when joined."""
    tabs = [brand.tab for brand in BRANDS.values()]
    patterns = (it for tab in tabs for it in (tab.marker, tab.server_switch, *tab.not_inherited))
    return [re.compile(_TERMINAL_VARIABLES, re.VERBOSE), *map(re.compile, filter(None, patterns))]


def is_inherited(name: str) -> bool:
    return any(pattern.fullmatch(name) for pattern in _inherited())


def tab_environment(
    base: Mapping[str, str], tab_id: str, cwd: str, socket: str, hook: str
) -> dict[str, str]:
    env = {name: value for name, value in base.items() if not is_inherited(name)}
    if any(brand.tab.marker in base for brand in BRANDS.values() if brand.tab.marker):
        env = {name: value for name, value in env.items() if UNATTENDED.get(name) != value}
    env.setdefault("ROOST_SHELL_INTEGRATION", "1")
    env.setdefault("ROOST_SHELL_FEATURES", ",".join(shell.FEATURES))
    return env | {
        "PWD": cwd,
        "ROOST_TAB_ID": tab_id,
        "ROOST_SOCKET": socket,
        "ROOST_AGENT_HOOK": hook,
        "ROOST_RESOURCES_DIR": str(shell.RESOURCES_DIR),
        "TERM": "xterm-256color",
        "COLORTERM": "truecolor",
        "TERM_PROGRAM": "Roost",
        "TERM_PROGRAM_VERSION": __version__,
        "FORCE_HYPERLINK": "1",
    }


def default_shell(env: Mapping[str, str]) -> list[str]:
    program = user.shell(env)
    return [program, "-l"] if sys.platform == "darwin" or env.get(LOGIN_SHELLS) else [program]
