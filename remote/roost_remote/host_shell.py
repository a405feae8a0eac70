"""Talk to the `sh` on a host: find roostd there, and become its bridge."""

import shlex
from dataclasses import dataclass

import trio

from roost_remote.failures import Cause, LinkFailure
from roost_remote.mux import STREAM_ERRORS, receive

# Printed by `roostd client-bridge --mux` before its first frame.
BRIDGE_READY = b"\n@roostd mux 1\n"
DONE = b"\n@roostd done\n"
PRINT_DONE = "printf '\\n@roostd done\\n'"
MAX_OUTPUT_BYTES = 256 * 1024
STEP_SECONDS = 45

# A non-interactive login often has a bare PATH. What we installed comes first.
PLACES = (
    "$HOME/.local/share/roostd/current/bin/roostd",
    "$HOME/.local/bin/roostd",
    "$(command -v roostd)",
    "$HOME/bin/roostd",
    "/usr/local/bin/roostd",
    "/usr/bin/roostd",
    "/opt/homebrew/bin/roostd",
    "/home/linuxbrew/.linuxbrew/bin/roostd",
    "$HOME/.nix-profile/bin/roostd",
    "/run/current-system/sw/bin/roostd",
    "$HOME/.pyenv/shims/roostd",
)
LOOKED_IN = ", ".join(
    "PATH" if place.startswith("$(") else place.replace("$HOME", "~").removesuffix("/roostd")
    for place in PLACES
)


@dataclass(frozen=True)
class Installed:
    path: str
    version: str


class HostShell:
    """Nothing is sent until the last step has ended, since `sh` reads ahead."""

    def __init__(self, stream: trio.abc.Stream) -> None:
        self.stream = stream

    async def run(self, script: str, seconds: float = STEP_SECONDS) -> str:
        """Run a script and return its output. The first may start with an rc file's banner."""
        await self.send(f"{{ {script}\n}} </dev/null 2>&1; {PRINT_DONE}\n".encode())
        return await self.read_until(DONE, seconds)

    async def find_roostd(self) -> Installed | None:
        places = " ".join(f'"{place}"' for place in PLACES)
        output = await self.run(
            f'for p in {places}; do [ -x "$p" ] && v=$("$p" --version) || continue\n'
            'printf \'\\n@roostd found %s %s\\n\' "${v##* }" "$p"; break; done'
        )
        _, found, rest = output.rpartition("\n@roostd found ")
        version, _, path = rest.strip("\n").partition(" ")
        return Installed(path, version) if found else None

    async def become_bridge(self, roostd: Installed, *, start: bool) -> None:
        command = f"exec {shlex.quote(roostd.path)} client-bridge --mux{' --start' * start} 2>&1\n"
        await self.send(command.encode())
        await self.read_until(BRIDGE_READY, STEP_SECONDS)

    async def send(self, data: bytes) -> None:
        try:
            with trio.fail_after(STEP_SECONDS):
                await self.stream.send_all(data)
        except trio.TooSlowError:
            raise LinkFailure(Cause.TRANSPORT, "the host stopped reading") from None
        except STREAM_ERRORS:
            raise LinkFailure(Cause.TRANSPORT, "the connection closed") from None

    async def read_until(self, marker: bytes, seconds: float) -> str:
        output = b""
        with trio.move_on_after(seconds) as waited:
            while marker not in output and len(output) < MAX_OUTPUT_BYTES:
                if not (data := await receive(self.stream)):
                    break
                output += data
        text = output.partition(marker)[0].decode(errors="replace")
        if marker in output:
            return text
        if waited.cancelled_caught:
            raise LinkFailure(Cause.TRANSPORT, f"the host's shell did not answer in {seconds} s")
        if len(output) >= MAX_OUTPUT_BYTES:
            raise LinkFailure(Cause.PROTOCOL, "the host's shell printed without end")
        last = text.strip().rpartition("\n")[2]
        raise LinkFailure(Cause.TRANSPORT, f"the host's shell ended{': ' + last if last else ''}")
