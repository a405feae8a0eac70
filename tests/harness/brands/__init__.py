"""One module a brand, named as its manifest and its program are, with a `DRIVER`."""

import importlib
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass

KEY = "sk-fake-not-a-real-key"


@dataclass(frozen=True)
class Driver:
    # Given the machine, the mock's URL and the project's path, it configures the agent and
    # returns the variables that it needs.
    set_up: Callable
    # What it shows once it takes a prompt, and only while it asks to run a command.
    ready: str
    dialog: str
    approve: str = "\r"
    refuse: str = "\x1b"
    # The text of a second dialog, in which Enter completes a refusal.
    asks_why: str = ""
    interrupt: str = "\x1b"
    # What it shows once it takes text again, if its hook tells of an interrupt before that.
    after_interrupt: str = ""
    arguments: str = ""
    # Whether `roostctl agent set` wires it. It is then also tried without.
    has_hooks: bool = False
    # The prompt that leads to the dialog.
    tool_prompt: str = "MOCK_TOOL"
    # Whether its screen tells a reply that was interrupted from one that is done.
    shows_interrupt: bool = True


def drivers():
    names = sorted(module.name for module in pkgutil.iter_modules(__path__))
    return {name: importlib.import_module(f"{__name__}.{name}").DRIVER for name in names}
