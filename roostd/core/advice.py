"""What a hook may say back to its agent. Nothing here can answer a permission dialog."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Advice:
    # Text for the agent's context.
    context: str = ""
    title: str = ""
    # At a Stop: why the turn is to go on.
    keep_going: str = ""
    # The agent's version, if the adviser knows it. It decides how `keep_going` is said.
    version: tuple[int, ...] = ()


@dataclass(frozen=True)
class Hearing:
    """The kinds of advice that one hook's answer can carry."""

    context: bool = False
    title: bool = False
    keep_going: bool = False


SILENCE = Advice()
DEAF = Hearing()


def merge(pieces: Iterable[Advice]) -> Advice:
    if not (pieces := [piece for piece in pieces if piece is not SILENCE]):
        return SILENCE
    return Advice(
        "\n\n".join(piece.context for piece in pieces if piece.context),
        next((piece.title for piece in pieces if piece.title), ""),
        "\n\n".join(piece.keep_going for piece in pieces if piece.keep_going),
        max(piece.version for piece in pieces),
    )
