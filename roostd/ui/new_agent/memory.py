"""The choices that last started an agent. A prompt is never among them."""

from contextlib import suppress
from pathlib import Path

from msgspec import DecodeError, Struct, json

from roost_protocol import paths
from roost_protocol.ref import LOCAL
from roostd.system import state_files


class Chosen(Struct):
    brand: str = ""
    directory: str = ""
    branch: str = ""


class Memory(Struct):
    host: str = LOCAL
    by_host: dict[str, Chosen] = {}


def load() -> Memory:
    with suppress(OSError, DecodeError, UnicodeDecodeError, RecursionError):
        return json.decode(_path().read_bytes(), type=Memory)
    return Memory()


def remember(host: str, chosen: Chosen) -> None:
    memory = Memory(host, load().by_host | {host: chosen})
    with suppress(OSError):
        state_files.replace_file(_path(), json.encode(memory))


def _path() -> Path:
    return Path(paths.state_dir()) / "new-agent.json"
