import pytest

from roostd.system import config
from roostd.wiring import key


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("k = a, b   # a list, or off", "a, b"),
        ("\ufeffK='a'\r\n", "a"),
        ('k = "a # b" # c', "a # b"),
        ("k = echo a#b", "echo a#b"),
        ("k = say 'x # y' now # c", "say 'x # y' now"),
        ("k = it's # c", "it's"),
        ('k = "a" "b"', '"a" "b"'),
        ("k = a\nk = # nothing\n", ""),
        ("k = a\n# k = b\nnonsense\nkk = c", "a"),
    ],
)
def test_values(text, value):
    assert config.parse(text).get("k", "absent") == value


def test_flags():
    settings = config.parse("a = ON\nb = No\nc = maybe")
    assert [settings.flag(name, False) for name in "abcd"] == [True, False, False, False]
    assert [settings.flag(name, True) for name in "abcd"] == [True, False, True, True]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("", "k = v\n"),
        ("a = 1\r\n# k = 2", "a = 1\r\n# k = 2\r\nk = v\r\n"),
        ("\ufeffK=a  # why\r\nb = 1\r\n k = 'c'", "\ufeffK=v  # why\r\nb = 1\r\n k = v"),
        ("k = # why\n", "k = v # why\n"),
    ],
)
def test_setting_a_key_keeps_every_other_byte(old, new):
    assert config.with_value(old, "k", "v") == new


def test_awkward_values_are_quoted_or_refused():
    for value in ("a # b", " a", '"a"', ""):
        assert config.parse(config.with_value("", "k", value)).get("k", "absent") == value
    with pytest.raises(ValueError, match="one line"):
        config.with_value("", "k", "a\nb = c")


def test_an_unreadable_file_gives_a_warning(machine):
    assert config.load() == config.Config({})
    machine.configure("")
    machine.config.write_bytes(b"k = \xff")
    assert config.load() == config.Config({}, (f"{machine.config} is ignored: it is not UTF-8",))


@pytest.mark.parametrize(
    ("value", "state", "warns"),
    [
        (" Claude ,claude,", "list", False),
        ("claude, future", "list", True),
        ("OFF", "off", False),
        ("no", "off", False),
        ("", "unanswered", False),
        ("future", "unanswered", True),
        ("on", "unanswered", True),
        ("claude, off", "unanswered", True),
        ("claude, auto", "unanswered", True),
    ],
)
def test_the_keys_three_states(value, state, warns):
    parsed = key.parse(value)
    assert (parsed.state, bool(parsed.warnings)) == (state, warns)
    assert parsed.known == (("claude",) if state == "list" else ())
