"""The user's ssh config as OpenSSH reads it, where asyncssh's own parser differs."""

import getpass
import glob
import re
import tempfile
from pathlib import Path
from typing import Any, NoReturn

from asyncssh.config import ConfigParseError, SSHClientConfig

from roost_protocol import RoostError
from roost_remote.targets import SshTarget, parse_target

MAX_INCLUDE_DEPTH = 16
_KEYWORD_EQUALS = re.compile(r"^\s*(\w+)\s*=\s*")
# A comment starts at a word's start, outside quotes.
_QUOTED_OR_COMMENT = re.compile(r"""\\.|"(?:\\.|[^"\\])*"|'[^']*'|(?P<comment>(?<!\S)#.*)""")
_WITH_TOKENS = (*SSHClientConfig._percent_expand - {"RemoteCommand"}, "UserKnownHostsFile")


def _plain(line: str) -> str:
    line = _KEYWORD_EQUALS.sub(r"\1 ", line)
    return _QUOTED_OR_COMMENT.sub(lambda found: "" if found["comment"] else found[0], line)


class Config(SSHClientConfig):
    # asyncssh would expand tokens after each included file, before HostName may be known.
    _percent_expand: set[str] = set()
    _reading: tuple[Path, ...] = ()

    def parse(self, path: Path) -> None:
        if len(self._reading) > MAX_INCLUDE_DEPTH:
            self._error("Include is nested too deeply")
        lines = path.read_text(errors="replace").splitlines()
        self._reading += (path,)
        with tempfile.NamedTemporaryFile("w") as copy:  # The parser takes only a path.
            copy.write("\n".join(map(_plain, lines)))
            copy.flush()
            super().parse(Path(copy.name))
        self._reading = self._reading[:-1]

    def _error(self, reason: str) -> NoReturn:
        raise ConfigParseError(f"{self._reading[-1]} line {self._line_no}: {reason}")

    def _include_in_order(self, option: str, args: list[str]) -> None:
        line = self._line_no
        for pattern in args:
            for name in sorted(glob.glob(str(self._default_path / Path(pattern).expanduser()))):
                if Path(name).is_file():
                    self.parse(Path(name))
        self._line_no, self._matching = line, True
        args.clear()

    def _set_proxy(self, option: str, args: list[str]) -> None:
        """Whichever of ProxyJump and ProxyCommand comes first wins."""
        if self._options.keys() & {"ProxyJump", "ProxyCommand"}:
            args.clear()
        else:
            self._set_string(option, args)

    _handlers: Any = SSHClientConfig._handlers | {
        "include": ("Include", _include_in_order),
        "proxyjump": ("ProxyJump", _set_proxy),
        "proxycommand": ("ProxyCommand", _set_proxy),
        "stricthostkeychecking": ("StrictHostKeyChecking", SSHClientConfig._set_string),
        "hashknownhosts": ("HashKnownHosts", SSHClientConfig._set_bool),
    }

    def get_options(self, reload: bool) -> dict[str, object]:
        return self._options.copy()  # asyncssh is given no file to read again.

    def value(self, option: str, default: Any = None) -> Any:
        return self.get(option, default)

    def expand_tokens(self) -> None:
        self._tokens = {"%": "%"}
        self._set_tokens()
        for option in _WITH_TOKENS:
            if isinstance(value := self.get(option), list):
                self._options[option] = [self._expand_val(item) for item in value]
            elif isinstance(value, str):
                self._options[option] = self._expand_val(value)

    def jumps(self) -> list[SshTarget]:
        try:
            hops = [
                parse_target("ssh://" + hop.strip().removeprefix("ssh://"))
                for hop in (self.value("ProxyJump") or "").split(",")
                if hop
            ]
        except RoostError as error:
            raise ConfigParseError(f"ProxyJump: {error.message}") from None
        return [hop for hop in hops if isinstance(hop, SshTarget)]


def read_config(target: SshTarget) -> Config:
    path = Path("~/.ssh/config").expanduser()
    who: Any = (getpass.getuser(), target.user or (), target.host, target.port or ())
    config = None
    for final in (False, True):
        config = Config(config, False, False, final, *who)  # type: ignore[arg-type]
        if path.exists():
            config.parse(path)
        if not config.has_match_final():
            break
    assert config
    config.expand_tokens()
    return config
