"""What is stored to get a tab's agent back. It holds no prompt and no secret."""

from msgspec import Struct

from roost_protocol.shapes import Launch
from roostd.core.model import Process


class SshAgent(Struct):
    """The socket that an agent had, and where that may have come from."""

    fingerprint: str
    is_as_given: bool
    may_be_by_hand: bool


class Recipe(Struct, omit_defaults=True):
    """One launch, as far as it can be repeated."""

    source: str
    cwd: str
    flags: list[str] = []
    # The variables that are set again, which choose its account and config.
    variables: dict[str, str] = {}
    # The file that ran: as it was found, and with its links followed.
    program: list[str] = []
    # Of each other variable that must be as it was. "" stands for one that had been unset.
    fingerprints: dict[str, str] = {}
    salt: str = ""
    # The variables that it was started without, which are unset again.
    lacked: list[str] = []
    # If no shell of ours gave it its variables, their names. It gets no others.
    had: list[str] | None = None
    ssh_agent: SshAgent | None = None
    # The folders on its PATH that the tab was not given, with their links followed.
    folders: list[str] = []
    limits: dict[str, str] = {}
    # A shell that does not report its aliases ran it.
    may_be_alias: bool = False
    wrapper: str = ""
    missing: list[str] = []

    def as_launch(self, program: str) -> Launch:
        return Launch([program, *self.flags], self.cwd, self.variables)


class Resume(Struct, omit_defaults=True):
    recipe: Recipe | None = None
    process: Process | None = None
    # Empty for an agent that has sent no hook. Its launch is only ever offered.
    session_id: str = ""
    # An agent can resume only a conversation that has something in it.
    has_content: bool = True
    # All that release 0.1.0 stored.
    line: str = ""
    cwd: str = ""

    @property
    def directory(self) -> str:
        return self.recipe.cwd if self.recipe else self.cwd
