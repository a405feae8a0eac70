"""Ops that put a file where a tab's program can read it."""

from roost_protocol.ops.table import Count, Id, Name, Params, op
from roost_protocol.shapes import Shape


class StoredFile(Shape):
    path: str
    bytes: int


@op("session.put_file", StoredFile)
class SessionPutFile(Params):
    """Store a file, on the host of `tab_id` if that is given, and return its path there."""

    # 1 to 128 of `[A-Za-z0-9._-]`; not `.` or `..`, and with no `-` first.
    name: str
    data: bytes
    tab_id: Id = ""


class StoredPart(Shape):
    upload: str
    # Once the last part is in.
    path: str | None = None


@op("session.put_part", StoredPart)
class SessionPutPart(Params):
    """Store a file of `size` bytes in parts. Each after the first names the first's `upload`."""

    name: str
    size: Count
    data: bytes
    offset: Count = 0
    upload: Name = ""
    tab_id: Id = ""
