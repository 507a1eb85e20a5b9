"""Where each live connection has got to, and how its last sync went."""

import json
from collections.abc import Collection, Mapping
from datetime import datetime
from typing import Any

from stack_pipeline.store.db.database import Connection, Row, column, insert, select, stored_time

_HELD = "SELECT id, created_at, author, conversation_id, thread_id, url FROM messages"


def cursors(connection: Connection, name: str, origin: str) -> dict[str, Any]:
    """By place. Those that were saved for another server or starting date are left out."""
    rows = connection.execute(
        "SELECT place, position FROM cursors WHERE name = ? AND origin = ?", [name, origin]
    )
    return {place: json.loads(position) for place, position in rows.fetchall()}


def save_cursors(connection: Connection, name: str, origin: str, moved: Mapping[str, Any]) -> None:
    connection.execute(
        "DELETE FROM cursors WHERE name = ? "
        "AND (origin != ? OR place IN (SELECT unnest(?::VARCHAR[])))",
        [name, origin, list(moved)],
    )
    rows = [
        {"name": name, "origin": origin, "place": place, "position": json.dumps(position)}
        for place, position in moved.items()
    ]
    insert(connection, "cursors", rows)


def record(connection: Connection, name: str, began: datetime, error: str | None) -> None:
    """Note how a sync stands. Only one without an error moves `synced_at`."""
    connection.execute(
        """
        INSERT INTO syncs VALUES ($1, $2, if($3::VARCHAR IS NULL, $2, NULL), $3)
        ON CONFLICT DO UPDATE SET tried_at = excluded.tried_at, error = excluded.error,
            synced_at = coalesce(excluded.synced_at, synced_at)
        """,
        [name, stored_time(began), error],
    )


def latest(connection: Connection) -> dict[str, Row]:
    return {row.pop("name"): row for row in select(connection, "FROM syncs")}


def drop(connection: Connection, name: str) -> None:
    for table in ("cursors", "syncs"):
        connection.execute(f"DELETE FROM {table} WHERE name = ?", [name])


def conversations(connection: Connection) -> set[str]:
    return set(column(connection, "SELECT DISTINCT conversation_id FROM conversation_days"))


def held_between(
    connection: Connection, conversation: str, start: datetime, end: datetime
) -> list[Row]:
    """The archive's messages of a conversation, from `start` to just before `end`."""
    return select(
        connection,
        f"{_HELD} WHERE conversation_id = ? AND created_at >= ? AND created_at < ?",
        [conversation, stored_time(start), stored_time(end)],
    )


def held_in_threads(connection: Connection, conversation: str, ids: Collection[str]) -> list[Row]:
    return select(
        connection,
        f"{_HELD} WHERE conversation_id = ? AND thread_id IN (SELECT unnest(?::VARCHAR[]))",
        [conversation, list(ids)],
    )
