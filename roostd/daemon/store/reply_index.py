"""The full-text index of replies. It changes in the same transaction as they do."""

import sqlite3

from roostd.core.words import parts_of, words_of


def put(database: sqlite3.Connection, key: str, reply: str | None) -> None:
    """None takes it out."""
    for (row,) in database.execute("SELECT id FROM reply_rows WHERE key=?", (key,)).fetchall():
        database.execute("DELETE FROM reply_words WHERE rowid=?", (row,))
        database.execute("DELETE FROM reply_rows WHERE id=?", (row,))
    if reply is not None:
        size = len(reply.encode(errors="replace"))
        added = database.execute("INSERT INTO reply_rows (key, bytes) VALUES (?, ?)", (key, size))
        database.execute(
            "INSERT INTO reply_words (rowid, words, parts) VALUES (?, ?, ?)",
            (added.lastrowid, " ".join(words_of(reply)), " ".join(parts_of(reply))),
        )


def matching(database: sqlite3.Connection, expression: str, limit: int) -> list[str]:
    """The keys of the replies that match an FTS5 expression, the newest first."""
    query = (
        "SELECT key FROM reply_words JOIN reply_rows ON id=reply_words.rowid "
        "WHERE reply_words MATCH ? ORDER BY reply_words.rowid DESC LIMIT ?"
    )
    return [key for (key,) in database.execute(query, (expression, limit))]


def sizes(database: sqlite3.Connection) -> dict[str, int]:
    return dict(database.execute("SELECT key, bytes FROM reply_rows"))


def rebuild(database: sqlite3.Connection) -> None:
    """A deletion only adds a mark to the index, which holds the deleted words once more."""
    database.execute("INSERT INTO reply_words (reply_words) VALUES ('rebuild')")
