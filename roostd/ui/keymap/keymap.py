"""The keys in force."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from roostd.ui import keys


class Action(NamedTuple):
    # What config.conf calls it, so it never changes.
    name: str
    # Its default keys after the prefix, as `Key.name` spells them. The first is the one shown.
    keys: tuple[str, ...]
    label: str
    run: Callable[[Any], object]
    # Its word in the status bar.
    hint: str = ""
    # Actions of one family share a line of the help, with this label, and are not in the palette.
    family: str = ""


class Chord(NamedTuple):
    key: str
    prefixed: bool = True


class Keymap:
    def __init__(self, actions: Iterable[Action], prefix: str) -> None:
        self.prefix = prefix
        self.actions = {action.name: action for action in actions}
        self.bound = {Chord(key): it for it in self.actions.values() for key in it.keys}

    def after_prefix(self, key: keys.Key) -> Action | None:
        """A letter such as é may be bound itself. If not, its place on the keyboard counts."""
        own = None if key.name.isascii() else self.bound.get(Chord(key.name))
        return own or self.bound.get(Chord(key.latin))

    def chords_of(self, action: Action) -> list[Chord]:
        """Those after the prefix come first."""
        chords = [chord for chord, bound in self.bound.items() if bound is action]
        return sorted(chords, key=lambda chord: not chord.prefixed)

    def spell(self, chord: Chord) -> str:
        """All that must be pressed."""
        return f"{keys.label(self.prefix)} " * chord.prefixed + keys.label(chord.key)

    def shortcut(self, name: str) -> str:
        """All that must be pressed for an action. It is empty if there is no key for it."""
        return next(map(self.spell, self.chords_of(self.actions[name])), "")

    def hints(self, names: Iterable[str]) -> Iterator[tuple[str, str]]:
        """The key after the prefix and the word, for those of the actions that have such a key."""
        for action in map(self.actions.__getitem__, names):
            if (chords := self.chords_of(action)) and chords[0].prefixed:
                yield keys.label(chords[0].key), action.hint or action.label.lower()
