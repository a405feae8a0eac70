"""The ops that store a file. The disk is left to a thread."""

import trio

from roost_protocol import RoostError, upload
from roost_protocol.limits import MAX_FILE_NAME_CHARS
from roost_protocol.ops.files import SessionPutFile, SessionPutPart, StoredFile, StoredPart
from roostd.daemon.feature import Reactor, handler
from roostd.features.files.store import Store


class Uploads:
    def __init__(self, reactor: Reactor, store: Store) -> None:
        self._reactor, self._store = reactor, store
        # One at a time, so that two uploads cannot both take the last of the room.
        self._disk = trio.CapacityLimiter(1)

    @handler
    async def put_file(self, params: SessionPutFile) -> StoredFile:
        size = len(params.data)
        whole = SessionPutPart(params.name, size, params.data, tab_id=params.tab_id)
        return StoredFile((await self.put_part(whole)).path or "", size)

    @handler
    async def put_part(self, params: SessionPutPart) -> StoredPart:
        if not upload.is_file_name(params.name):
            raise RoostError(
                "invalid-param",
                f"a name is 1 to {MAX_FILE_NAME_CHARS} of A-Z, a-z, 0-9, `.`, `_` and `-`; it is "
                "not `.` or `..`, and does not start with `-`",
            )
        upload.check_size(params.name, params.size)
        if params.offset + len(params.data) > params.size:
            raise RoostError("invalid-param", "the part ends past the file's size")
        if params.offset and not params.upload:
            raise RoostError("invalid-param", "a part after the first needs its upload")
        if params.tab_id:
            self._reactor.workspace.tab(params.tab_id)
        tabs = set(self._reactor.workspace.tabs)
        return await trio.to_thread.run_sync(self._store.put, params, tabs, limiter=self._disk)

    def tidy_soon(self) -> None:
        async def tidy() -> None:
            tabs = set(self._reactor.workspace.tabs)
            await trio.to_thread.run_sync(self._store.tidy, tabs, limiter=self._disk)

        if self._store.folder.exists():
            self._reactor.loop.spawn(tidy)
