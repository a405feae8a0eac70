"""The store's formats. Step N takes `user_version` from N to N + 1, and is never changed again."""

import json
import sqlite3
from collections.abc import Callable, Iterator
from typing import Any

from roostd.daemon.store import reply_index

Json = dict[str, Any]

PUT = (
    "INSERT INTO records VALUES (?, ?, ?) "
    "ON CONFLICT (kind, key) DO UPDATE SET value=excluded.value"
)


def _create(database: sqlite3.Connection) -> None:
    database.execute(
        "CREATE TABLE records (kind TEXT, key TEXT, value TEXT NOT NULL, PRIMARY KEY (kind, key))"
    )


def _to_agents(database: sqlite3.Connection) -> None:
    """Sessions become agents. Replies, resumes and prompts' tokens get records of their own."""

    def each(kind: str) -> Iterator[tuple[str, Json]]:
        """One at a time, and what the caller makes of each is saved."""
        keys = database.execute("SELECT key FROM records WHERE kind=? ORDER BY rowid", (kind,))
        for (key,) in keys.fetchall():
            found = database.execute("SELECT * FROM records WHERE kind=? AND key=?", (kind, key))
            yield key, (record := json.loads(found.fetchone()[2]))
            put(kind, key, record)

    def put(kind: str, key: str, record: object) -> None:
        database.execute(PUT, (kind, key, json.dumps(record, ensure_ascii=False)))

    shown: dict[str, Json] = {}
    for kind in ("hung_up", "tab"):
        for tab_id, record in each(kind):
            tab = record.get("tab", record)
            tab["agent_id"] = tab.pop("session_key", "")
            shown[tab["agent_id"]] = tab["wire"]
            put("prompt_tokens", tab_id, tab.pop("prompt_tokens", {}))
            if line := tab.pop("resume", ""):
                put("resume", tab_id, {"line": line, "cwd": tab.pop("resume_cwd", "")})
    for _, selection in each("selection"):
        selection["last_agent"] = selection.pop("last_session", 0)
    refs = {}
    for key, session in each("session"):
        put("agent", key, _agent_from(session, shown.get(key)))
        refs[session["tab_id"], session["source"], session["id"]] = f"@{key}"
    database.execute("DELETE FROM records WHERE kind='session'")
    for key, turn in each("turn"):
        turn["agent"] = refs.get((turn["tab_id"], turn["source"], turn["session_id"]))
        if (reply := turn.pop("reply", None)) is not None:
            put("reply", key, reply)


def _agent_from(old: Json, wire: Json | None) -> Json:
    """`wire` is its tab, if that shows it."""

    def pick(*same: str, **renamed: str) -> Json:
        names = {name: name for name in same} | renamed
        return {name: old[was] for name, was in names.items() if was in old}

    owner = (wire or {}).get("ownership", {})
    state = (wire or {}).get("agent_lifecycle", "inactive").replace("inactive", "idle")
    agent = pick("source", "tab_id", "process", "job", "open_turn", "tab_name", id="key")
    agent |= {
        "started_at": old["seen_at"],
        "decided_by": "upgrade",
        "state": state if wire and (state != "idle" or old.get("present", True)) else "suspended",
        "resting": old.get("resting", "inactive").replace("inactive", "idle"),
        "reason": (wire or {}).get("waiting_for"),
        "session": pick("id", "cwd", "transcript", "last_turn")
        | {name: owner[name] for name in ("detail", "metadata") if name in owner}
        | {"heard_at": owner.get("last_event_at", 0)},
        "terminal": pick("blocked_part", "stirred_at", "grace_until", state="program_state")
        | pick(dialogs="program_dialogs"),
    }
    if old.get("hooked"):
        turn = "held" if old.get("held") else "prompted" if old.get("prompted") else ""
        agent["hooks"] = pick("turn_keys", dialogs="hook_dialogs") | {"turn": turn}
    if state == "waiting":
        agent["dialogs"] = [{"id": 1, "text": agent["reason"] or ""} | pick(asker="dialog_by")]
        agent["dialog_count"] = 1
    if old.get("ended") and state == "idle":
        agent |= {
            "state": "ended",
            "end": ["exited" if old.get("exited") else "left", old["seen_at"]],
        }
    return agent


def _index_replies(database: sqlite3.Connection) -> None:
    # VACUUM may renumber the records, so the index has ids of its own.
    database.execute(
        "CREATE TABLE reply_rows (id INTEGER PRIMARY KEY, key TEXT UNIQUE, bytes INTEGER)"
    )
    # It is given words that are already folded and parted, so its tokenizer has little to do.
    database.execute("CREATE VIRTUAL TABLE reply_words USING fts5(words, parts, tokenize=ascii)")
    replies = database.execute("SELECT key, value FROM records WHERE kind='reply' ORDER BY rowid")
    for key, value in replies:
        reply_index.put(database, key, json.loads(value))


MIGRATIONS: list[Callable[[sqlite3.Connection], None]] = [_create, _to_agents, _index_replies]
