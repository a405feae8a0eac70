"""Uploads under way. Each tab has a queue, in which its keys wait behind its uploads.

So a path lands where it was dropped, whichever tab has the focus by then.
"""

import os
import re
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from roost_protocol import RoostError, upload
from roost_protocol.client import Json
from roostd.system import clipboard, local_files
from roostd.terminal.screen import BRACKETED_PASTE
from roostd.ui.clipboard.copying import as_paste
from roostd.ui.pane import Pane
from roostd.ui.stage import Stage
from roostd.ui.toasts import Toasts
from roostd.ui.uploads import paths

MAX_HELD_BYTES = 8 * 1024 * 1024
# Short, so that each report replaces the one before.
PROGRESS_SECONDS = 7.0
ENTER = re.compile(rb"[\r\n]|\x1b\[(?:13|57414)[;:u]|\x1bOM")

# Gives a name and the bytes. It blocks.
Source = Callable[[], tuple[str, bytes]]


@dataclass
class Job:
    sources: list[Source]
    # Refuses the whole job before any of it is sent. It blocks.
    check: Callable[[], object]
    bracketed: bool
    # The dialog that the tab's agent had open at the drop.
    dialog: object
    stored: list[str] = field(default_factory=list)
    keys_after: bytearray = field(default_factory=bytearray)


class Sending:
    def __init__(self, stage: Stage, toasts: Toasts) -> None:
        self._stage, self._link, self._toasts = stage, stage.link, toasts
        self._queues: dict[str, deque[Job]] = {}

    def send_files(self, pane: Pane, files: list[str]) -> None:
        sources: list[Source] = [partial(_read_file, path) for path in files]
        self._add(pane, sources, lambda: [local_files.check(path) for path in files])

    def send_image(self, pane: Pane) -> None:
        self._add(pane, [_read_image], lambda: None)

    def cancel(self, ref: str) -> None:
        self._give_up(ref, "Upload cancelled")

    def _add(self, pane: Pane, sources: list[Source], check: Callable[[], object]) -> None:
        ref = pane.ref
        job = Job(sources, check, BRACKETED_PASTE in pane.modes().dec, self._dialog_in(ref))
        self._queues.setdefault(ref, deque()).append(job)
        self._stage.held_keys[ref] = partial(self._hold, ref)
        if len(self._queues[ref]) == 1:
            self._read_next(ref, job)

    def _hold(self, ref: str, keys: bytes) -> None:
        self._queues[ref][-1].keys_after += keys
        if sum(len(job.keys_after) for job in self._queues[ref]) > MAX_HELD_BYTES:
            self._give_up(ref, "Upload cancelled: too much was pasted meanwhile")

    def _is_current(self, ref: str, job: Job) -> bool:
        return ref in self._queues and self._queues[ref][0] is job

    def _read_next(self, ref: str, job: Job) -> None:
        def read() -> None:
            then: Callable[[], None]
            try:
                if not job.stored:
                    job.check()
                file = upload.Upload(ref, *job.sources[len(job.stored)]())
                then = partial(self._send_part, ref, job, file)
            except RoostError as error:
                then = partial(self._fail, ref, job, error.code, error.message)
            with suppress(RuntimeError):  # The UI has left.
                self._link.loop.call_soon_threadsafe(then)

        threading.Thread(target=read, daemon=True).start()

    def _send_part(self, ref: str, job: Job, file: upload.Upload) -> None:
        def stored(result: Json) -> None:
            try:
                file.take_result(result, time.monotonic())
            except RoostError as error:
                self._fail(ref, job, error.code, error.message)
            else:
                self._send_part(ref, job, file)

        if not self._is_current(ref, job):
            return
        if not file.path:
            count = f" ({len(job.stored) + 1}/{len(job.sources)})" * (len(job.sources) > 1)
            done = f"{100 * file.stored // max(file.size, 1)}%{count}"
            report = f"Uploading {done} {file.name} to {ref} · ctrl-c cancels"
            self._toasts.say(report, seconds=PROGRESS_SECONDS)
            failed = partial(self._fail, ref, job)
            self._link.request(upload.OP, stored, failed, **file.next_part(time.monotonic()))
            return
        job.stored.append(file.path)
        if len(job.stored) < len(job.sources):
            self._read_next(ref, job)
        else:
            self._paste(ref, job, file.name)

    def _paste(self, ref: str, job: Job, name: str) -> None:
        spelled = paths.spelled(job.stored)
        if self._dialog_in(ref) not in (None, job.dialog):
            # The path, and the keys behind it, could answer it.
            self._stage.clipboard.copy(spelled)
            self._give_up(ref, f"Path copied, not pasted: {ref} has opened a dialog")
            return
        what = f"{len(job.stored)} files" if job.stored[1:] else name
        self._toasts.say(f"Uploaded {what}.", "finished", 2)
        job.keys_after[:0] = as_paste(spelled, bracketed=job.bracketed)
        self._type(ref, job)

    def _fail(self, ref: str, job: Job, code: str, message: str) -> None:
        if not self._is_current(ref, job):
            return
        problem = f"Not uploaded: {upload.explain(code, message)}"
        # Enter would send the prompt without its file.
        if ENTER.search(job.keys_after) or self._dialog_in(ref) not in (None, job.dialog):
            self._give_up(ref, problem)
        else:
            self._link.say_now(problem)
            self._type(ref, job)

    def _type(self, ref: str, job: Job) -> None:
        """Send the job's keys, and those that come while they go. Then start the next job."""
        if not self._is_current(ref, job):
            return
        keys, job.keys_after = bytes(job.keys_after), bytearray()
        if (pane := self._stage.panes.get(ref)) and pane.live:
            pane.type_now(keys)
        elif keys:
            lost = partial(self._lose_keys, ref, job)
            self._link.ask("tab.write", lambda _: self._type(ref, job), lost, tab_id=ref, data=keys)
            return
        self._queues[ref].popleft()
        if self._queues[ref]:
            self._read_next(ref, self._queues[ref][0])
        else:
            del self._queues[ref], self._stage.held_keys[ref]

    def _lose_keys(self, ref: str, job: Job, why: str) -> None:
        if self._is_current(ref, job):
            self._give_up(ref, f"Keys dropped: {why}")

    def _give_up(self, ref: str, why: str) -> None:
        del self._stage.held_keys[ref]
        had_keys = any(job.keys_after for job in self._queues.pop(ref))
        self._link.say_now(why + ". Your keys since were dropped" * had_keys)

    def _dialog_in(self, ref: str) -> object:
        """Something that tells one wait from the next, or None."""
        tab = self._link.fleet.tabs.get(ref, {})
        return tab.get("lifecycle_since", 0) if tab.get("agent_lifecycle") == "waiting" else None


def _read_file(path: str) -> tuple[str, bytes]:
    return os.path.basename(path), local_files.read(path)


def _read_image() -> tuple[str, bytes]:
    kind, data = clipboard.read_image()
    return time.strftime(f"clipboard-%H%M%S.{kind}"), data
