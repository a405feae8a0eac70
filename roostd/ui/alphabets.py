"""Where a letter of another alphabet is on a US keyboard. Pure."""

_PLAIN, _SHIFTED = "`1234567890-=[]\\;',./", '~!@#$%^&*()_+{}|:"<>?'
# For a terminal that does not name the base-layout key: the usual layout of each alphabet.
_LAYOUTS = (
    ("ёйцукенгшщзхъфывапролджэячсмитьбюіїєў", "`qwertyuiop[]asdfghjkl;'zxcvbnm,.s]'o"),
    ("ςερτυθιοπασδφγηξκλζχψωβνμ", "wertyuiopasdfghjklzxcvbnm"),
    ("קראטוןםפשדגכעיחלךףזסבהנמצתץ", "ertyuiopasdfghjkl;zxcvbnm,."),
)
_PLACES = {letter: key for layout in _LAYOUTS for letter, key in zip(*layout, strict=True)}


def shifted(key: str) -> str:
    if key in _PLAIN:
        return _SHIFTED[_PLAIN.index(key)]
    return upper(key)


def upper(letter: str) -> str:
    """Still one character, which the capital of ß is not."""
    return letter.upper() if len(letter.upper()) == 1 else letter


def to_latin(letter: str) -> str:
    if (key := _PLACES.get(letter.lower())) is None:
        return letter
    return shifted(key) if letter.isupper() else key
