"""The words of a text, as the index of replies holds them and a search asks for them.

SQLite's own tokenizers take a line of Chinese for one word, or find nothing under three letters.
A change here changes what is stored, and so needs a migration that builds the index again.
"""

import re
import unicodedata

# Scripts without spaces, or whose words take endings: Thai, Lao, Burmese, Khmer, kana, Han and
# Hangul. Each letter is a word, and a search asks for them in a row.
_SINGLY = (
    "\u0e01-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3041-\u3096\u30a1-\u30fa\u30fc"
    "\u3400-\u9fff\uac00-\ud7a3\U00020000-\U000323af"
)
_WORD = re.compile(rf"[{_SINGLY}]|[^\W_{_SINGLY}]+")
# Of Latin, Greek, Cyrillic, Hebrew and Arabic. Elsewhere a mark makes another letter.
_ACCENTS = re.compile("[\u0300-\u036f\u05b0-\u05bd\u064b-\u0652]")
_BARRED = str.maketrans("øłđħ\u0131", "oldhi")
_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_CAPITAL_WITHIN = re.compile(r"\b\w+[A-Z]\w*")


def words_of(text: str) -> list[str]:
    """Without case or accents. Any punctuation parts them, as in `src/read_all.py`."""
    if text.isascii():
        return _WORD.findall(text.lower())
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    return _WORD.findall(unicodedata.normalize("NFC", bare).translate(_BARRED))


def parts_of(text: str) -> list[str]:
    """The words within its names in camel case, such as `parseHTTPHeader`."""
    names = dict.fromkeys(_CAPITAL_WITHIN.findall(text))
    return words_of(_HUMP.sub(" ", " ".join(names)))
