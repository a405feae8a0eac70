"""The settings for one SSH destination, in the words that `ssh -G` prints. Pure."""

import re
from dataclasses import dataclass

from roost_protocol import RoostError
from roost_remote.targets import SshTarget, parse_target

SSH_PORT = 22
OFF = ("no", "false")


@dataclass(frozen=True)
class Settings:
    target: SshTarget
    # By lower-case keyword, an item for each line. Tokens such as %h are expanded.
    lines: dict[str, list[str]]

    def every(self, keyword: str) -> list[str]:
        return [value for value in self.lines.get(keyword, []) if value.lower() != "none"]

    def text(self, keyword: str, default: str = "") -> str:
        """`none` gives "", and `default` is for a keyword that is missing."""
        return next(iter(self.every(keyword)), "") if keyword in self.lines else default

    def is_on(self, keyword: str) -> bool:
        return self.text(keyword).lower() not in ("", *OFF)

    def paths(self, keyword: str, default: str) -> list[str]:
        """`ssh -G` does not quote, so a space parts two paths only where the next is absolute."""
        return [path for path in re.split(r" (?=[/~])", self.text(keyword, default)) if path]

    @property
    def hostname(self) -> str:
        return self.text("hostname", self.target.host)

    @property
    def account(self) -> tuple[str, str, int]:
        """The same for every alias of one login."""
        return self.text("user"), self.hostname.casefold(), self.port

    @property
    def port(self) -> int:
        return int(self.text("port") or SSH_PORT)

    def jumps(self) -> list[SshTarget]:
        try:
            hops = [
                parse_target("ssh://" + hop.strip().removeprefix("ssh://"))
                for hop in self.text("proxyjump").split(",")
                if hop
            ]
        except RoostError as error:
            raise ValueError(f"ProxyJump: {error.message}") from None
        return [hop for hop in hops if isinstance(hop, SshTarget)]
