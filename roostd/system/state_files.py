"""The daemon's private directories and files."""

import os
import stat
from contextlib import suppress
from pathlib import Path

from roost_protocol import RoostError, paths


def private_dir(path: Path) -> Path:
    """Create a directory that only we can enter. One that belongs to another user is refused."""
    try:
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        owners = {path.lstat().st_uid, path.stat().st_uid}
        # Root may have linked it elsewhere for us.
        if path.stat().st_uid != os.getuid() or not owners <= {0, os.getuid()}:
            raise RoostError(
                "failed",
                f"{path} belongs to another user; remove it, or set ROOST_STATE_DIR to a "
                "directory of your own",
            )
        if stat.S_IMODE(path.stat().st_mode) & 0o077:
            path.chmod(0o700)
    except OSError as error:
        raise RoostError(
            "failed",
            f"cannot use {path} ({error.strerror}); set ROOST_STATE_DIR to a directory that you "
            "can write to",
        ) from None
    return path


def prepare() -> tuple[Path, Path]:
    """Return the state directory and the directory of sockets, creating both."""
    root = private_dir(Path(paths.state_root()))
    with suppress(OSError):
        (root / paths.OWNER_LINK).symlink_to(paths.machine_id())
    state, run = private_dir(Path(paths.state_dir())), Path(paths.run_dir())
    private_dir(run.parent)
    return state, private_dir(run)


def open_private(path: Path, flags: int = os.O_WRONLY | os.O_APPEND) -> int:
    return os.open(path, flags | os.O_CREAT, 0o600)


def replace_file(path: Path, content: bytes, mode: int = 0o600) -> None:
    """Readers see the old content or the new. A file that is already right is left alone."""
    with suppress(OSError):
        if path.read_bytes() == content:
            return
    draft = path.with_name(f".{path.name}.new")
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, mode), "wb") as file:
            file.write(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
