"""Put a daemon's refusal of a value that is out of range in the words of the command line."""

import re

from roostd.cli.verbs import VERBS

# As msgspec words it: "Expected `str` of length <= 1024 - at `$.title`".
OUT_OF_RANGE = re.compile(r"Expected `(\w+)`( of length)? ([<>])= (\S+) - at `\$\.(\w+)(.*)`")


def reword(message: str, verb: str) -> str:
    """Any other message is returned as it is."""
    if not (found := OUT_OF_RANGE.fullmatch(message)):
        return message
    kind, is_length, side, bound, field, inner = found.groups()
    flag = f"--{field.replace('_', '-')}"
    name = flag if any(flag in it.flags for it in VERBS[verb].options) else f"the {field}"
    if inner:
        name = f"each value of {name}"
    amount = f"{'at most' if side == '<' else 'at least'} {bound}"
    if not is_length:
        return f"{name} must be {amount}"
    if (side, bound) == (">", "1"):
        return f"{name} cannot be empty"
    return f"{name} must have {amount} {'characters' if kind == 'str' else 'entries'}"
