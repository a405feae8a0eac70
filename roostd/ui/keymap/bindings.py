"""Read config.conf's `bind` and `unbind` lines over the default keys. Pure."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

from roost_protocol.text import one_line
from roostd.settings import Settings
from roostd.system.config import Line
from roostd.ui import keys
from roostd.ui.keymap import spelling
from roostd.ui.keymap.keymap import Action, Chord, Keymap

MAX_BINDINGS = 500
MAX_WORD_CHARS = 40
LINE_KEYS = ("bind", "bind-direct", "unbind")
# The words that a shell command follows, and where each runs it.
PLACES = {"run": "Run", "tab": "New tab:", "split": "Split:"}
NOTHING = ("none", "unbind", "off")
_SEPARATOR = re.compile(r"(?:=>?|->|[:,])\s*(?=\S)")


class Refused(Exception):
    """Why a line has no effect."""


def read(actions: Iterable[Action], chosen: Settings) -> tuple[Keymap, list[str]]:
    """Also returns what doctor should say. A bad line costs only itself."""
    reader = _Reader(Keymap(actions, keys.parse_prefix(chosen.text("prefix")) or "ctrl b"), chosen)
    for count, line in enumerate(it for it in chosen.file.lines() if it.key in LINE_KEYS):
        if count == MAX_BINDINGS:
            reader.note(line, f"is ignored, with those after it: the limit is {MAX_BINDINGS}")
            break
        try:
            reader.take(line)
        except Refused as why:
            reader.note(line, f"is ignored: {why}")
    reader.name_the_displaced()
    return reader.keymap, reader.problems


class _Reader:
    def __init__(self, keymap: Keymap, chosen: Settings) -> None:
        self.keymap, self._chosen = keymap, chosen
        self.problems: list[str] = []
        self._set_by: dict[Chord, Line] = {}
        self._displaced: dict[Action, Line] = {}

    def note(self, line: Line, what: str) -> None:
        self.problems.append(self._chosen.about(line, what))

    def take(self, line: Line) -> None:
        chord, rest = self._chord(line)
        if line.key == "unbind" and rest:
            raise Refused("it takes one key")
        if line.key == "unbind" or rest.lower() in NOTHING:
            self._unbind(chord)
        else:
            self._bind(line, chord, self._action(rest))

    def name_the_displaced(self) -> None:
        for action, line in self._displaced.items():
            if not self.keymap.chords_of(action):
                cure = f"bind it to another, or put `unbind = {keys.label(action.keys[0])}` first"
                self.note(line, f"clashes with `{action.name}`, which now has no key: {cure}")

    def _unbind(self, chord: Chord) -> None:
        self._set_by.pop(chord, None)
        if self.keymap.bound.pop(chord, None) is None:
            raise Refused(f"nothing is bound to {self.keymap.spell(chord)}")

    def _bind(self, line: Line, chord: Chord, action: Action) -> None:
        if chord.key == self.keymap.prefix:
            raise Refused("it clashes with the prefix; choose another key, or change `prefix`")
        action = self.keymap.actions.setdefault(action.name, action)
        old = self.keymap.bound.pop(chord, action)
        if old is not action and chord in self._set_by:
            self.note(self._set_by[chord], f"clashes with line {line.number}, which wins")
        elif old is not action:
            self._displaced[old] = line
        # The user's own key is the one that hints show.
        self.keymap.bound = {chord: action} | self.keymap.bound
        self._set_by[chord] = line
        if why := spelling.why_unsendable(chord.key):
            self.note(line, f"works only in a tab that has turned on extended keys: {why}")
        elif not chord.prefixed and (len(chord.key) == 1 or chord.key in ("enter", "backspace")):
            self.note(line, "clashes with typing: no tab will get that key; add ctrl- or alt-")

    def _chord(self, line: Line) -> tuple[Chord, str]:
        """The key, and the text after it."""
        text, prefixed = line.value.strip(), line.key != "bind-direct"
        if lead := re.match(r"(?i)(-n\s+)|(?:-r\s+|prefix\s*[-+ ]\s*)(?=\S)", text):
            text, prefixed = text[lead.end() :], not lead[1]
        text = re.sub(r"(?i)^((?:(?:ctrl|alt|shift)\s*\+\s*)+)", _without_spaces, text)
        if not text:
            raise Refused("it names no key; `#` begins a comment, so write that key as `hash`")
        word, rest = _first_word(text)
        if spelling.parse(word) is None and (glued := re.match(r"(\S+?)[=:,]\s*(.*)", text)):
            word, rest = glued[1], glued[2]
        if (key := spelling.parse(word)) is None:
            raise Refused(
                f"`{_short(word)}` is not a key; write one like t, ctrl-t, alt-left or f5"
            )
        if separator := _SEPARATOR.match(rest):
            rest = rest[separator.end() :]
        return Chord(key, prefixed), rest

    def _action(self, text: str) -> Action:
        word, rest = _first_word(text)
        if not word:
            raise Refused("it takes a key and an action, such as `t new-tab`")
        if (place := word.lower().removesuffix(":")) in PLACES:
            if not (command := _unquoted(rest)) or "\0" in command:
                raise Refused(f"`{place}` takes a shell command")
            label = f"{PLACES[place]} {one_line(command, 200)}"
            return Action(f"{place} {command}", (), label, lambda ui: ui.launch(place, command))
        name = re.sub(r"[\s_]+", "-", _unquoted(text).lower())
        if action := self.keymap.actions.get(name):
            return action
        nearest = get_close_matches(name[:MAX_WORD_CHARS], self.keymap.actions, 1)
        cure = "docs/keys.md lists them, and a shell command follows `run`, `tab` or `split`"
        raise Refused(
            f"there is no action `{_short(word)}`; "
            + (f"did you mean `{nearest[0]}`?" if nearest else cure)
        )


def _first_word(text: str) -> tuple[str, str]:
    word, rest = [*text.split(None, 1), "", ""][:2]
    return _unquoted(word), rest


def _unquoted(text: str) -> str:
    found = re.fullmatch(r""""([^"]+)"|'([^']+)'|“([^”]+)”""", text)
    return found[found.lastindex or 0] if found else text


def _without_spaces(found: re.Match[str]) -> str:
    return "".join(found[0].split())


def _short(word: str) -> str:
    return one_line(word, MAX_WORD_CHARS)
