"""One folder for each feature, with its rules, its I/O, its ops and its records.

None imports another. Remove one's folder and its name here, and the daemon runs without it.
"""

from importlib import import_module

# In the order in which their advice reaches an agent.
NAMES = (
    "alerts",
    "screens",
    "dialogs",
    "driving",
    "keys",
    "worktrees",
    "diffs",
    "resume",
    "running",
    "search",
    "files",
    "names",
    "reminders",
    "peers",
    "tmux",
    "ports",
    "push",
    "inbox",
    "web",
)
FEATURES = [import_module(f"{__name__}.{name}").install for name in NAMES]
