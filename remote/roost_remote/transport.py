"""What every SSH transport provides: a POSIX `sh` on the host, as a stream.

The only command that the login shell sees is `sh`, so it makes no difference which shell that is.
"""

import time
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from typing import Literal

import trio

CONNECT_SECONDS = 15
REMOTE_COMMAND = "sh"

QuestionKind = Literal["confirm", "secret", "text", "install"]
# Puts a question to the user. None means no answer; "yes" agrees.
Ask = Callable[[QuestionKind, str], Awaitable[str | None]]


@dataclass
class Login:
    """What the client that asked to connect lends to the daemon, which has no terminal."""

    auth_sock: str | None = None
    ask: Ask | None = None
    progress: Callable[[str], None] = lambda message: None
    # Install this build, without asking, even if the host has a roostd that would do.
    reinstall: bool = False
    # When `auth_sock` was lent, since a later client's agent is preferred.
    lent_at: float = field(default_factory=time.time)


# Entering raises LinkFailure if the host cannot be reached. Leaving closes the connection.
Transport = Callable[[Login], AbstractAsyncContextManager[trio.abc.Stream]]
