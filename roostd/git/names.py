"""Paths and branches are any bytes. These make text of them."""

from roostd.system.wording import spelled_out


def spelled(text: str | bytes) -> str:
    """Fit for the wire: a byte that is not UTF-8 becomes `\\xff`."""
    raw = text if isinstance(text, bytes) else text.encode(errors="surrogateescape")
    return raw.decode(errors="backslashreplace")


def shown(name: str) -> str:
    """Fit for one line of a message: what is not printable is spelled out too."""
    return spelled_out(spelled(name).replace("\t", r"\t"))
