"""A full store of replies: what a search, a save and a forget cost. `python -m bench.search`"""

import random
import sqlite3
import tempfile
import time
from contextlib import closing
from functools import partial
from pathlib import Path

from roostd.daemon.store import reply_index
from roostd.daemon.store.database import Store
from roostd.features.search.query import Query
from roostd.features.search.retention import MAX_TURNS

WORDS_IN_A_REPLY = 150
SCAN = "SELECT key FROM records WHERE kind='reply' AND value LIKE '%needle%'"


def timed(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def main():
    chance = random.Random(1)
    words = ["".join(chance.choices("etaoinshrdlu", k=chance.randint(2, 9))) for _ in range(9999)]
    replies = {
        ("reply", f"1.{it}"): " ".join(chance.choices(words, k=WORDS_IN_A_REPLY))
        for it in range(MAX_TURNS)
    }
    with tempfile.TemporaryDirectory() as folder, closing(Store(Path(folder) / "db")) as store:
        print(f"indexing {MAX_TURNS} replies: {timed(partial(store.write, replies)):.2f} s")
        one = {("reply", "2.1"): f"needle {replies['reply', '1.1']}"}
        print(f"saving one more: {timed(partial(store.write, one)) * 1000:.1f} ms")
        print(f"forgetting: {timed(store.scrub):.2f} s")
        size = store.path.stat().st_size / sum(map(len, replies.values()))
        print(f"the file: {size:.1f} times the text")
        with closing(sqlite3.connect(store.path)) as database:
            scan = timed(lambda: database.execute(SCAN).fetchall())
        for text in ("needle", "et"):
            find = partial(reply_index.matching, expression=Query(text).expression, limit=120)
            took = timed(partial(store.read, find))
            print(f"searching {text!r}: {took * 1000:.1f} ms, {took / scan:.2f} times a scan")


if __name__ == "__main__":
    main()
