"""Stores each live connection's cursors, and the result of its last sync."""

import json
from collections.abc import Collection, Mapping
from datetime import datetime
from typing import Any

from stack_pipeline.store.archive.identity import CONVERSATION_HASH
from stack_pipeline.store.db.database import (
    Connection,
    Row,
    among,
    column,
    insert,
    scalar,
    select,
    stored_time,
)

LISTED = "/listed"  # in place of a channel: the ids of all that the service last listed
_MESSAGES = "SELECT id, created_at, author, conversation_id, thread_id, url FROM messages"


def cursors(connection: Connection, name: str, origin: str) -> dict[str, Any]:
    """Return the cursors by place, except those saved for another server or starting date."""
    rows = connection.execute(
        "SELECT place, position FROM cursors WHERE name = ? AND origin = ? AND place != ?",
        [name, origin, LISTED],
    )
    return {place: json.loads(position) for place, position in rows.fetchall()}


def listed(connection: Connection, name: str) -> list[str]:
    """Return the channels of the last sync, even if the starting date has changed since."""
    sql = "SELECT position FROM cursors WHERE name = ? AND place = ?"
    return list(json.loads(scalar(connection, sql, [name, LISTED]) or "[]"))


def save_cursors(connection: Connection, name: str, origin: str, moved: Mapping[str, Any]) -> None:
    connection.execute(
        "DELETE FROM cursors WHERE name = ? "
        "AND (origin != ? AND place != ? OR place IN (SELECT unnest(?::VARCHAR[])))",
        [name, origin, LISTED, list(moved)],
    )
    rows = [
        {"name": name, "origin": origin, "place": place, "position": json.dumps(position)}
        for place, position in moved.items()
    ]
    insert(connection, "cursors", rows)


def record(
    connection: Connection, name: str, began: datetime, error: str | None, has_moved: bool
) -> None:
    """Store the result of a sync. Only one without an error moves `synced_at`."""
    connection.execute(
        """
        INSERT INTO syncs VALUES ($1, $2, if($3::VARCHAR IS NULL, $2, NULL), $3, $4)
        ON CONFLICT DO UPDATE SET tried_at = excluded.tried_at, error = excluded.error,
            synced_at = coalesce(excluded.synced_at, synced_at), has_moved = excluded.has_moved
        """,
        [name, stored_time(began), error, has_moved],
    )


def latest(connection: Connection) -> dict[str, Row]:
    return {row.pop("name"): row for row in select(connection, "FROM syncs")}


def drop_failure(connection: Connection, name: str) -> None:
    """Have a connection whose last sync failed count as new, so that it is tried at once."""
    connection.execute("DELETE FROM syncs WHERE name = ? AND error NOT NULL", [name])


def drop(connection: Connection, name: str) -> None:
    """Delete a connection's state. Its list of channels stays, to show later which are gone."""
    connection.execute("DELETE FROM cursors WHERE name = ? AND place != ?", [name, LISTED])
    connection.execute("DELETE FROM syncs WHERE name = ?", [name])


def conversations(connection: Connection) -> set[str]:
    return set(column(connection, "SELECT DISTINCT conversation_id FROM conversation_days"))


def stored_between(
    connection: Connection, conversation: str, start: datetime, end: datetime
) -> list[Row]:
    """Return a conversation's messages from `start` to just before `end`."""
    return select(
        connection,
        f"{_MESSAGES} WHERE conversation_id = ? AND created_at >= ? AND created_at < ?",
        [conversation, stored_time(start), stored_time(end)],
    )


def stored_in_threads(connection: Connection, conversation: str, ids: Collection[str]) -> list[Row]:
    return select(
        connection,
        f"{_MESSAGES} WHERE conversation_id = ? AND thread_id IN (SELECT unnest(?::VARCHAR[]))",
        [conversation, list(ids)],
    )


def newest_in_threads(connection: Connection, conversation: str) -> dict[str, int]:
    """Map each thread to the highest of the numbers that end its messages' ids."""
    sql = """
        SELECT thread_id, max(try_cast(split_part(id, '-', -1) AS BIGINT)) AS newest FROM messages
        WHERE conversation_id = ? AND thread_id NOTNULL GROUP BY 1 HAVING newest NOTNULL ORDER BY 2
    """
    return dict(connection.execute(sql, [conversation]).fetchall())


def edited_by(
    connection: Connection, conversation: str, keys: Collection[int], times: Collection[datetime]
) -> list[str]:
    """Return the ids of messages whose text came from one of these edits, by key or by time."""
    sql = f"""
        SELECT id FROM messages WHERE conversation_id = ? AND (
            {among("edit_key", keys)}
            OR edit_key IS NULL AND edited_at IN (SELECT unnest(?::TIMESTAMP[]))
        ) ORDER BY id
    """
    return column(connection, sql, [conversation, list(map(stored_time, times))])


def is_forgotten(connection: Connection, conversation: str) -> bool:
    own = f"SELECT {CONVERSATION_HASH} FROM (SELECT ? AS conversation_id)"
    return bool(scalar(connection, f"SELECT ({own}) IN (FROM forgotten)", [conversation]))
