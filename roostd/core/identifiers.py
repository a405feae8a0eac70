"""Text that names something, such as a session or a file.

It is refused whole where other text is stripped, since stripped it would name something else.
"""

from roost_protocol.text import plain


def has_controls(name: str) -> bool:
    return not name.isprintable() and (plain(name) != name or "\n" in name or "\t" in name)
