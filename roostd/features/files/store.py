"""The uploads on disk. Every method blocks.

Each has a folder of its own, `TAB-RANDOM`, so that equal names never meet. Until it is whole, its
file is called `~SIZE`, which no upload can be. The folders are the only record, so an upload goes
on across a restart.
"""

import errno
import os
import re
import secrets
import shutil
import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from roost_protocol import RoostError
from roost_protocol.ops.files import SessionPutPart, StoredPart
from roostd.features.files import rules
from roostd.system import state_files

_ID = re.compile(r"([0-9]+)-[0-9a-f]{8}")
_DRAFT = re.compile(r"~([0-9]+)")


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def put(self, part: SessionPutPart, open_tabs: Collection[str]) -> StoredPart:
        upload = part.upload
        if upload and not _ID.fullmatch(upload):
            raise RoostError("invalid-param", "upload must be what the first part returned")
        try:
            if not upload:
                self.tidy(open_tabs, part.size)
                upload = self._begin(part)
            return self._append(upload, part)
        except OSError as error:
            if upload:
                shutil.rmtree(self.folder / upload, ignore_errors=True)
            code = "store-full" if error.errno in (errno.ENOSPC, errno.EDQUOT) else "failed"
            raise RoostError(code, f"cannot write in {self.folder}: {error.strerror}") from None

    def tidy(self, open_tabs: Collection[str], incoming: int | None = None) -> None:
        try:
            going = rules.to_evict(self._stored(), open_tabs, time.time(), incoming)
        except RoostError as full:
            fix = f"wait, or delete some from {self.folder}"
            raise RoostError(full.code, f"{full.message}: {fix}") from None
        for it in going:
            shutil.rmtree(self.folder / it.id, ignore_errors=True)

    def _begin(self, part: SessionPutPart) -> str:
        upload = f"{part.tab_id or 0}-{secrets.token_hex(4)}"
        folder = state_files.private_dir(self.folder) / upload
        folder.mkdir(mode=0o700)
        os.close(state_files.open_private(folder / f"~{part.size}"))
        return upload

    def _append(self, upload: str, part: SessionPutPart) -> StoredPart:
        draft = self.folder / upload / f"~{part.size}"
        if not draft.exists():
            raise RoostError("not-found", "no such upload is under way: send the file again")
        with draft.open("ab") as file:
            if file.tell() != part.offset:
                raise RoostError("invalid-param", f"the next part's offset is {file.tell()}")
            file.write(part.data)
        if part.offset + len(part.data) < part.size:
            return StoredPart(upload)
        return StoredPart(upload, str(draft.rename(draft.with_name(part.name))))

    def _stored(self) -> Iterator[rules.Stored]:
        with suppress(FileNotFoundError, NotADirectoryError):
            for folder in self.folder.iterdir():
                if found := _ID.fullmatch(folder.name):
                    with suppress(OSError):  # An agent may be moving its file away.
                        yield _measure(folder, found[1])


def _measure(folder: Path, tab_id: str) -> rules.Stored:
    files = {path.name: path.lstat() for path in folder.iterdir()}
    at = max((it.st_mtime for it in files.values()), default=0)
    if draft := next(filter(None, map(_DRAFT.fullmatch, files)), None):
        return rules.Stored(folder.name, tab_id, int(draft[1]), at, is_whole=False)
    return rules.Stored(folder.name, tab_id, sum(it.st_size for it in files.values()), at)
