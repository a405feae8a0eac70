"""Read and replace the user's files. However a write ends, the file is the old one or the new."""

import os
import stat
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path

from roost_protocol.paths import state_dir
from roostd.system import config

MAX_FILE_BYTES = 2 << 20
BACKUPS_PER_FILE = 5
LOCK_NAME = "config.lock"  # Roost takes the same one.
LOCK_TIMEOUT_SECONDS = 15.0
LOCK_POLL_SECONDS = 0.02

_ANY_WRITE_BIT = 0o222


class Refused(Exception):
    """The file was left as it is. The message is the cause."""


class ChangedUnderneath(Refused):
    """Another program wrote the file after we read it."""


def real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def read(path: Path) -> str | None:
    """The text, with its line endings and BOM, or None if there is no file."""
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise Refused("it is not a regular file")
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise Refused(f"it is larger than {MAX_FILE_BYTES} bytes")
        return data.decode()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise Refused(f"it cannot be read ({error.strerror})") from error
    except UnicodeDecodeError as error:
        raise Refused(f"it is not UTF-8 (at byte {error.start})") from error


def check_writable(path: Path) -> None:
    """A rename would get past a read-only file, and root past anything, so look at the modes."""
    target = real(path)
    folder = next(parent for parent in target.parents if os.path.exists(parent))
    if not folder.is_dir():
        raise Refused(f"{folder} is not a directory")
    for place, name in ((target, "it"), (folder, "its directory")):
        with suppress(FileNotFoundError):
            if not place.stat().st_mode & _ANY_WRITE_BIT or not os.access(place, os.W_OK):
                raise Refused(f"{name} is read-only")


def replace(path: Path, old: str | None, new: str | None, *, backup: bool = True) -> None:
    """Turn the file from `old` into `new`, through any symlink. None is no file."""
    if new == old:
        return
    target = real(path)
    try:
        check_writable(target)
        if new is not None and len(new.encode()) > MAX_FILE_BYTES:
            raise Refused(f"it would grow past {MAX_FILE_BYTES} bytes")
        if backup and old is not None:
            _back_up(target, old)
        if new is None:
            _check_unchanged(target, old)
            target.unlink()
        else:
            with _staged(target, new) as staged:
                _check_unchanged(target, old)
                staged.replace(target)
    except OSError as error:
        raise Refused(f"it cannot be written ({error.strerror})") from error


def make_private_dir(path: Path) -> None:
    """Unlike `mkdir(parents=True)`, this gives the new parents 0700 as well."""
    if not path.is_dir():
        make_private_dir(path.parent)
        path.mkdir(0o700, exist_ok=True)


def backup_dir(path: Path) -> Path:
    target = real(path)
    return Path(state_dir(), "backups", f"{target.name}-{zlib.crc32(bytes(target)):08x}")


def config_locked() -> AbstractContextManager[None]:
    """The lock for any change to the key or to an agent's files."""
    return locked([config.config_path().parent, config.config_dir()])


@contextmanager
def locked(directories: Iterable[Path]) -> Iterator[None]:
    """Hold each directory's lock, against other processes and other threads alike."""
    import portalocker  # Slow to import, and only writers need it.

    with ExitStack() as held:
        for directory in sorted(set(map(real, directories))):
            path = directory / LOCK_NAME
            lock = portalocker.Lock(
                path,
                timeout=LOCK_TIMEOUT_SECONDS,
                check_interval=LOCK_POLL_SECONDS,
                opener=lambda name, flags: os.open(name, flags, 0o600),
            )
            try:
                make_private_dir(directory)
                held.enter_context(lock)
            except portalocker.AlreadyLocked as error:
                raise Refused(
                    f"another program has held {path} for {LOCK_TIMEOUT_SECONDS:g} s; try again"
                ) from error
            except (OSError, portalocker.LockException) as error:
                raise Refused(f"cannot lock {path}: {error}") from error
        yield


def _check_unchanged(target: Path, old: str | None) -> None:
    with suppress(Refused):
        if read(target) == old:
            return
    raise ChangedUnderneath("another program changed it meanwhile (changed-underneath)")


@contextmanager
def _staged(target: Path, text: str) -> Iterator[Path]:
    """A complete sibling of `target`, on disk, with its mode and owner."""
    prefix = f".{target.name}.roostd-"
    for sibling in target.parent.iterdir():
        if sibling.name.startswith(prefix):  # Left by a writer that was killed.
            sibling.unlink(missing_ok=True)
    descriptor, name = tempfile.mkstemp(prefix=prefix, dir=target.parent)
    try:
        with open(descriptor, "wb") as file:
            file.write(text.encode())
            file.flush()
            with suppress(FileNotFoundError):
                before = target.stat()
                with suppress(PermissionError):
                    os.fchown(descriptor, before.st_uid, before.st_gid)
                os.fchmod(descriptor, stat.S_IMODE(before.st_mode))
            os.fsync(descriptor)
        yield Path(name)
    finally:
        Path(name).unlink(missing_ok=True)


def _back_up(target: Path, text: str) -> None:
    """Backups are numbered upwards, and only the newest few stay."""
    directory = backup_dir(target)
    try:
        make_private_dir(directory)
        numbers = sorted(int(name) for name in os.listdir(directory) if name.isdecimal())
        with _staged(directory / "next", text) as staged:
            staged.replace(directory / str(max(numbers, default=0) + 1))
        for number in numbers[: 1 - BACKUPS_PER_FILE]:
            (directory / str(number)).unlink(missing_ok=True)
    except OSError as error:
        raise Refused(f"it cannot be backed up in {directory} ({error.strerror})") from error
