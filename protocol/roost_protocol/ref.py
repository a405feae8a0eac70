"""How a tab or an agent is named: `3`, `@12` or a title, each with an optional `HOST:`."""

from typing import NamedTuple

LOCAL = "local"


class Ref(NamedTuple):
    host: str
    name: str

    @classmethod
    def parse(cls, text: str) -> "Ref":
        host, _, name = text.rpartition(":")
        return cls(host or LOCAL, name)

    def __str__(self) -> str:
        return self.name if self.is_local else f"{self.host}:{self.name}"

    @property
    def is_local(self) -> bool:
        return self.host == LOCAL

    @property
    def is_id(self) -> bool:
        return self.name.isdecimal()

    @property
    def agent_id(self) -> str | None:
        return self.name[1:] if self.name[:1] == "@" and self.name[1:].isdecimal() else None
