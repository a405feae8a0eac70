"""What a tab's program finds in its environment."""

import os
import pwd
import re
import sys
from collections.abc import Mapping, Sequence

from roostd import __version__
from roostd.terminal.shell import RESOURCES_DIR

SHELLS = ("sh", "dash", "bash", "zsh", "fish", "ksh", "mksh", "ash", "csh", "tcsh", "nu", "busybox")
# Set by `client-bridge`, whose daemon lacks the PATH that the user's profile would give it.
LOGIN_SHELLS = "ROOST_LOGIN_SHELLS"

# What names the terminal, multiplexer or agent that the daemon happened to be started from. An
# agent that finds these takes itself for a nested one. Settings and keys are not among them.
INHERITED = re.compile(
    r"""TERMINFO|COLUMNS|LINES|SHLVL|OLDPWD|_|ROOST_TEST_MODE|ROOST_LOGIN_SHELLS|ROOST_OPENCODE_SERVER
    |TMUX|TMUX_PANE|STY|WINDOW|TERMCAP|ZELLIJ(_SESSION_NAME|_PANE_ID)?|HERDR_.*|SSH_TTY|GPG_TTY
    |TERM_SESSION_ID|ITERM_.*|LC_TERMINAL.*|KITTY_(WINDOW_ID|PID|LISTEN_ON)|WEZTERM_PANE|VTE_VERSION
    |WT_SESSION|WINDOWID|GHOSTTY_.*|VSCODE_(INJECTION|SHELL_INTEGRATION|NONCE)
    |AGENT|AI_AGENT|CLAUDECODE|CLAUDE_(PID|EFFORT|PROJECT_DIR|ENV_FILE|PLUGIN_ROOT|PLUGIN_DATA)
    |CLAUDE_CODE_(ENTRYPOINT|EXECPATH|SSE_PORT|CHILD_.*|PERSONS_.*|STARTER_.*|SESSION_.*|MESSAGING_.*)
    |CODEX_(THREAD_ID|SESSION_ID|TURN_ID|TOOL_CALL_ID|CI|VERSION|SANDBOX.*|MANAGED_.*|PERMISSION_PROFILE)
    |OPENCODE|OPENCODE_(PID|SESSION_ID|RUN_ID|PROCESS_ROLE|TERMINAL)
    |COPILOT_(CLI|AGENT_SESSION_ID|LOADER_PID|RUN_APP|CLI_BINARY_VERSION)
    |GEMINI_(CLI|CLI_NO_RELAUNCH|SESSION_ID|PROJECT_DIR|CWD)|PI_(CODING_AGENT|SESSION_.*)
    |CURSOR_(AGENT|TRACE_ID)|GROK_(SESSION_ID|AGENT)""",
    re.VERBOSE,
)
AGENT_MARKERS = ("CLAUDECODE", "CODEX_THREAD_ID", "OPENCODE", "GEMINI_CLI", "COPILOT_CLI")
# What agents set so that the commands they run never wait for a person.
UNATTENDED = {
    "GIT_EDITOR": "true",
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "GH_PAGER": "cat",
    "NO_COLOR": "1",
}


def tab_environment(
    base: Mapping[str, str], tab_id: str, cwd: str, socket: str, hook: str
) -> dict[str, str]:
    env = {name: value for name, value in base.items() if not INHERITED.fullmatch(name)}
    if any(marker in base for marker in AGENT_MARKERS):
        env = {name: value for name, value in env.items() if UNATTENDED.get(name) != value}
    env.setdefault("ROOST_SHELL_INTEGRATION", "1")
    env.setdefault("ROOST_SHELL_FEATURES", "cwd,title,marks,prompt,ssh-env")
    return env | {
        "PWD": cwd,
        "ROOST_TAB_ID": tab_id,
        "ROOST_SOCKET": socket,
        "ROOST_AGENT_HOOK": hook,
        "ROOST_RESOURCES_DIR": str(RESOURCES_DIR),
        "TERM": "xterm-256color",
        "COLORTERM": "truecolor",
        "TERM_PROGRAM": "Roost",
        "TERM_PROGRAM_VERSION": __version__,
        "FORCE_HYPERLINK": "1",
    }


def default_shell(env: Mapping[str, str]) -> list[str]:
    try:
        listed = pwd.getpwuid(os.getuid()).pw_shell
    except KeyError:
        listed = ""
    shell = next((s for s in (env.get("SHELL"), listed) if s and os.access(s, os.X_OK)), "/bin/sh")
    return [shell, "-l"] if sys.platform == "darwin" or env.get(LOGIN_SHELLS) else [shell]


def is_interactive_shell(argv: Sequence[str]) -> bool:
    """Whether it is a shell with neither a script nor a `-c` command to run."""
    is_shell = bool(argv) and os.path.basename(argv[0]).lstrip("-") in SHELLS
    return is_shell and all(re.fullmatch(r"--[\w-]+|-[abd-zA-Z]+", word) for word in argv[1:])
