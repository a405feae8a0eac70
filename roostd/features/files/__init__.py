"""Keeps the files that clients upload for a tab's program."""

from pathlib import Path

from roost_protocol import paths
from roostd.daemon.feature import Context
from roostd.features.files.ops import Uploads
from roostd.features.files.store import Store


def install(context: Context) -> None:
    uploads = Uploads(context.reactor, Store(Path(paths.state_dir(), "uploads")))
    context.serve(uploads)
    context.on_started(uploads.tidy_soon)
