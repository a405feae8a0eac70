"""What a way to the user's phone must offer. The rules are not its business."""

from typing import Protocol

from roost_protocol.ops.push import Push


class Undelivered(Exception):
    """Only in our own words, since a server's or a library's may hold a secret."""

    def __init__(self, cause: str, fix: str, *, may_pass: bool = False) -> None:
        super().__init__(f"{cause}; {fix}")
        self.cause, self.fix, self.may_pass = cause, fix, may_pass


class Channel(Protocol):
    def is_open(self) -> bool: ...

    async def send(self, push: Push) -> None:
        """Raises `Undelivered`."""
