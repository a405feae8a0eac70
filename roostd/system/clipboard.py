"""The platform's clipboard, through whichever of its programs is installed."""

import os
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import IO, NamedTuple

from roost_protocol import RoostError
from roost_protocol.limits import MAX_FILE_BYTES

PROGRAM_SECONDS = 5.0


class Program(NamedTuple):
    argv: tuple[str, ...]
    # Without this variable it has no desktop to talk to.
    needs: str = ""
    # Its arguments for the primary selection, if it has one.
    primary: tuple[str, ...] | None = None
    # How it takes text, or how it prints an image.
    encoding: str = ""

    @property
    def is_usable(self) -> bool:
        return bool((not self.needs or os.environ.get(self.needs)) and shutil.which(self.argv[0]))


WRITERS = (
    Program(("pbcopy",)),
    Program(("wl-copy", "--type", "text/plain"), "WAYLAND_DISPLAY", ("--primary",)),
    Program(("xclip", "-selection", "clipboard"), "DISPLAY", ("-selection", "primary")),
    Program(("xsel", "--input", "--clipboard"), "DISPLAY", ("--input", "--primary")),
    Program(("clip.exe",), encoding="utf-16-le"),
)
# The extension, and how such a file begins.
IMAGES = {"png": b"\x89PNG", "jpeg": b"\xff\xd8\xff", "gif": b"GIF8", "webp": b"RIFF"}
_WINDOWS_IMAGE = (
    "Add-Type -AssemblyName System.Windows.Forms; $m = New-Object IO.MemoryStream;"
    "[Windows.Forms.Clipboard]::GetImage().Save($m, [Drawing.Imaging.ImageFormat]::Png);"
    "[BitConverter]::ToString($m.ToArray()).Replace('-', '')"
)
IMAGE_READERS = (
    *(Program(("wl-paste", "--type", f"image/{it}"), "WAYLAND_DISPLAY") for it in IMAGES),
    *(
        Program(("xclip", "-selection", "clipboard", "-t", f"image/{it}", "-o"), "DISPLAY")
        for it in IMAGES
    ),
    Program(("osascript", "-e", "the clipboard as «class PNGf»"), encoding="hex"),
    Program(("powershell.exe", "-NoProfile", "-STA", "-Command", _WINDOWS_IMAGE), encoding="hex"),
)


class Writer:
    """Copies in a thread, in order. A copy that is still waiting gives way to a newer one."""

    def __init__(self, on_failure: Callable[[str], object]) -> None:
        """`on_failure` is called from that thread."""
        self._on_failure = on_failure
        self._waiting: dict[bool, bytes] = {}
        self._lock, self._is_running = threading.Lock(), False

    def copy(self, data: bytes, *, primary: bool = False) -> None:
        with self._lock:
            self._waiting[primary] = data
            if not self._is_running:
                self._is_running = True
                # No daemon thread, so that a copy just before a detach still arrives.
                threading.Thread(target=self._work).start()

    def _work(self) -> None:
        while True:
            with self._lock:
                if not self._waiting:
                    self._is_running = False
                    return
                primary, data = self._waiting.popitem()
            if failure := _write(data, primary):
                self._on_failure(failure)


def can_write() -> bool:
    return any(program.is_usable for program in WRITERS)


def _write(data: bytes, primary: bool) -> str:
    """Return what went wrong, if there was a program and none worked."""
    failure = ""
    for program in WRITERS:
        argv = (program.argv[0], *(program.primary or ())) if primary else program.argv
        if program.is_usable and (program.primary or not primary):
            text = data
            if program.encoding:
                text = data.decode(errors="replace").encode(program.encoding)
            if not (failure := _run(argv, text, subprocess.DEVNULL)):
                break
    return failure


def read_image() -> tuple[str, bytes]:
    """The image's extension and bytes, cut just past the largest upload. It blocks."""
    if not (readers := [program for program in IMAGE_READERS if program.is_usable]):
        raise RoostError("failed", "cannot read the clipboard: it needs xclip or wl-paste")
    for data in _outputs(readers):
        for kind, start in IMAGES.items():
            if data.startswith(start):
                return kind, data
    raise RoostError("not-found", "the clipboard has no image")


def _outputs(readers: list[Program]) -> Iterator[bytes]:
    hung = set()
    for program in readers:
        if program.argv[0] in hung:
            continue
        with suppress(OSError, ValueError), tempfile.TemporaryFile() as output:
            if failure := _run(program.argv, b"", output):
                hung |= {program.argv[0]} if failure.endswith("in time") else set()
                continue
            output.seek(0)
            if program.encoding:
                digits = output.read(2 * MAX_FILE_BYTES + 65).decode(errors="ignore")
                yield bytes.fromhex(digits.removeprefix("«data PNGf").strip("»\r\n"))
            else:
                yield output.read(MAX_FILE_BYTES + 1)
    if hung:
        raise RoostError("timeout", f"{hung.pop()} did not read the clipboard in time")


def _run(argv: tuple[str, ...], data: bytes, output: int | IO[bytes]) -> str:
    """Return what went wrong. The X and Wayland programs leave a child to own the selection, which
    would hold a pipe open, and must outlive our terminal."""
    # Without it, pbcopy takes text for Mac Roman.
    env = os.environ | {"LC_ALL": "en_US.UTF-8"} if argv[0] == "pbcopy" else None
    try:
        status = subprocess.run(
            argv,
            input=data,
            stdout=output,
            stderr=subprocess.DEVNULL,
            env=env,
            cwd="/",
            start_new_session=True,
            timeout=PROGRAM_SECONDS,
        ).returncode
    except subprocess.TimeoutExpired:
        return f"{argv[0]} did not end in time"
    except OSError as error:
        return f"{argv[0]} did not run ({error.strerror})"
    return f"{argv[0]} failed with status {status}" if status else ""
