"""`roost put`."""

import os
import sys
from time import monotonic

from roost_protocol import RoostError, upload
from roost_protocol.client import Json
from roostd.cli.refs import resolve
from roostd.cli.verbs import Invocation, option, verb
from roostd.system import local_files


@verb(
    "put",
    option("ref", metavar="TAB", help="an id, a title, @AGENT or HOST:ID"),
    option("files", metavar="FILE", nargs="+", help="a file on this machine"),
)
def put(run: Invocation) -> None:
    """Copy files to a tab's host, and print the path of each there."""
    for path in run.args.files:
        local_files.check(path)
    ref = resolve(run, run.args.ref)
    stored: list[Json] = []
    try:
        for path in run.args.files:
            stored.append(_send(run, ref, path))
            if not run.json:
                run.show(None, stored[-1]["path"])
    finally:
        if run.json and stored:  # Also those that arrived before one failed.
            run.show({"files": stored})


def _send(run: Invocation, ref: str, path: str) -> Json:
    file = upload.Upload(ref, os.path.basename(path), local_files.read(path))
    try:
        while not file.path:
            _show_progress(f"{file.name[:30]} {100 * file.stored // max(file.size, 1)}%")
            file.take_result(run.call(upload.OP, **file.next_part(monotonic())), monotonic())
    except RoostError as error:
        why = upload.explain(error.code, error.message)
        raise RoostError(error.code, f"{path} was not sent: {why}") from None
    finally:
        _show_progress("")
    source = os.fsencode(path).decode(errors="replace")
    return {"source": source, "path": file.path, "bytes": file.size}


def _show_progress(text: str) -> None:
    if sys.stderr.isatty():
        print(f"\r{text}\x1b[K", end="", file=sys.stderr, flush=True)
