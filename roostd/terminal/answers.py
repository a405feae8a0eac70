"""Ask a real terminal for its colours, and take its answers out of what it types. Pure."""

import re

ASK_COLORS = b"\x1b]10;?\x1b\\\x1b]11;?\x1b\\"
# A terminal that has not answered by now may never, though a late answer is still taken out.
ANSWER_SECONDS = 1.0
# How long what may be half an answer is held: if a key could have sent it too, and if not.
KEY_SECONDS, REST_SECONDS = 0.1, 2.0

_ANSWER = re.compile(
    rb"\x1b\](1[01]);([^\x07\x1b]{0,64})(?:\x07|\x1b\\)|\x1b\[\?997;[0-9]n"  # Or a new scheme.
)
_UNFINISHED = re.compile(
    rb"\x1b(?:\](?:1(?:[01](?:;[^\x07\x1b]{0,64}\x1b?)?)?)?|\[(?:\?[0-9;]{0,5})?)?\Z"
)
_LONGEST_KEY_BYTES = 2
_RGB = re.compile(rb"rgba?:" + rb"/".join([rb"([0-9a-fA-F]{1,4})"] * 3))


def color_in(text: bytes) -> str | None:
    """XParseColor's `rgb:R/G/B`, with one to four digits each, as `#rrggbb`."""
    if not (found := _RGB.match(text)):
        return None
    return "#" + b"".join((part * 2)[:2] for part in found.groups()).decode()


class ColorAnswers:
    def __init__(self) -> None:
        # When `take(b"")` will give up what is held, as keys.
        self.held_until: float | None = None
        # Until then an answer is on its way, and would land in the shell if we left.
        self.awaited_until = 0.0
        self._should_ask = True
        self._held = b""
        self._colors: dict[str, str] = {}
        self._is_news = False

    def question(self, now: float) -> bytes:
        """What to write to the terminal: something at first, and after its scheme has changed."""
        if not self._should_ask:
            return b""
        self._should_ask, self.awaited_until = False, now + ANSWER_SECONDS
        return ASK_COLORS

    def take(self, data: bytes, now: float) -> bytes:
        """Returns the keys, however the reads were split."""
        keys = _ANSWER.sub(self._note, self._held + data)
        self._held, self.held_until = b"", None
        if data and (rest := _UNFINISHED.search(keys)):
            may_be_a_key = len(rest[0]) <= _LONGEST_KEY_BYTES
            if now < self.awaited_until or not may_be_a_key:  # So Esc is seldom delayed.
                self._held, keys = rest[0], keys[: rest.start()]
                self.held_until = now + (KEY_SECONDS if may_be_a_key else REST_SECONDS)
        return keys

    def news(self) -> dict[str, str] | None:
        """Each new pair of colours, once."""
        is_news, self._is_news = self._is_news, False
        return self._colors if is_news and len(self._colors) == 2 else None

    def _note(self, answer: re.Match[bytes]) -> bytes:
        if answer[1] is None:
            self._should_ask = True
        elif color := color_in(answer[2]):
            self._colors["foreground" if answer[1] == b"10" else "background"] = color
        if answer[1] == b"11":
            self._is_news, self.awaited_until = True, 0.0
        return b""
