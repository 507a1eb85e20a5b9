"""Reads messages from the archive."""

from collections.abc import Iterable, Mapping
from dataclasses import fields
from datetime import UTC, date, datetime
from typing import Any

from stack_pipeline.core.records import Message
from stack_pipeline.store.db.database import Connection, among
from stack_pipeline.text.markup import dialect_of, with_emoji

MESSAGE_COLUMNS = ", ".join(field.name for field in fields(Message))
# Conversations break ties before positions do, so the order of imports cannot change an analysis.
IN_ORDER = "ORDER BY created_at, conversation_id, position, key"


def message_from_row(row: tuple[Any, ...]) -> Message:
    """Build a message from the values of `MESSAGE_COLUMNS`, with shortcodes as emoji."""
    key, id_, created_at, author, content, conversation, name, thread, reply, title, *rest = row
    edited_at, url, is_bot, reactions, is_resolved, arrival = rest
    if dialect_of(conversation, name).has_shortcodes:
        content = with_emoji(content)
    return Message(
        *(key, id_, _utc(created_at), author, content, conversation, name, thread, reply, title),
        edited_at=edited_at and _utc(edited_at),
        url=url,
        is_bot=is_bot,
        reactions=reactions,
        is_resolved=is_resolved,
        arrival=arrival,
    )


def fetch_messages(connection: Connection, keys: Iterable[int]) -> dict[int, Message]:
    """Return messages by key, in order of time. Keys that are not stored are left out."""
    found = _found(connection, f"SELECT key, day FROM messages WHERE {among('key', keys)}")
    return {message.key: message for message in found}


def usual_day(connection: Connection, days: int) -> tuple[int, int]:
    """Return the mean messages and bytes of text of the latest days that have any, or two zeros."""
    sql = """
        SELECT count(*), sum(strlen(content)), count(DISTINCT day) FROM messages
        WHERE day IN (SELECT DISTINCT day FROM conversation_days ORDER BY day DESC LIMIT ?)
    """
    [(count, size, found)] = connection.execute(sql, [days]).fetchall()
    return (round(count / found), round(size / found)) if found else (0, 0)


def messages_by_day(connection: Connection, first: date, last: date) -> dict[date, list[Message]]:
    days: dict[date, list[Message]] = {}
    for row in connection.execute(
        f"SELECT day, {MESSAGE_COLUMNS} FROM messages WHERE day BETWEEN ? AND ? {IN_ORDER}",
        [first, last],
    ).fetchall():
        days.setdefault(row[0], []).append(message_from_row(row[1:]))
    return days


def context_before(connection: Connection, first: date, last: date, size: int) -> list[Message]:
    """Return the last `size` messages before `first` of each conversation of these days."""
    span = {"first": first, "last": last, "size": size}
    needed = """
        SELECT conversation_id, day FROM conversation_days
        WHERE day < $first AND conversation_id IN (
            SELECT conversation_id FROM conversation_days WHERE day BETWEEN $first AND $last
        )
        QUALIFY sum(message_count) OVER (PARTITION BY conversation_id ORDER BY day DESC)
            - message_count < $size
    """
    return _found(
        connection,
        f"""
        SELECT key, day FROM messages SEMI JOIN ({needed}) USING (conversation_id, day)
        QUALIFY row_number() OVER (
            PARTITION BY conversation_id ORDER BY created_at DESC, position DESC, key DESC
        ) <= $size
        """,
        span,
    )


def parents_before(connection: Connection, first: date, last: date) -> list[Message]:
    """Return the older messages that those of these days reply to, or follow in a thread."""
    days = "SELECT * FROM messages WHERE day BETWEEN $first AND $last"
    return _found(
        connection,
        f"""
        SELECT key, day FROM messages old
        SEMI JOIN ({days} AND reply_to IS NOT NULL) new
            ON old.conversation_id = new.conversation_id AND old.id = new.reply_to
        WHERE day < $first
        UNION
        SELECT key, day FROM messages
        SEMI JOIN ({days} AND thread_id IS NOT NULL) USING (conversation_id, thread_id)
        WHERE day < $first
        QUALIFY row_number() OVER (
            PARTITION BY conversation_id, thread_id
            ORDER BY created_at DESC, position DESC, key DESC
        ) = 1
        """,
        {"first": first, "last": last},
    )


def sample_messages(connection: Connection, size: int) -> list[Message]:
    """Return an even sample of the archive. Keys are hashes, so the lowest will do."""
    return _found(connection, "SELECT key, day FROM messages ORDER BY key LIMIT ?", [size])


def messages_on(connection: Connection, day_of: Mapping[int, date]) -> dict[int, Message]:
    """Return the messages with these keys and days, in order of time."""
    sql = f"SELECT {MESSAGE_COLUMNS} FROM messages WHERE {among_keys(day_of)} {IN_ORDER}"
    rows = connection.execute(sql).fetchall() if day_of else []
    return {row[0]: message_from_row(row) for row in rows}


def among_keys(day_of: Mapping[int, date]) -> str:
    """Return an SQL condition on keys. Naming their days lets DuckDB skip all other days."""
    return f"{among('day', day_of.values())} AND {among('key', day_of)}"


def _found(connection: Connection, sql: str, parameters: object = None) -> list[Message]:
    day_of = dict(connection.execute(sql, parameters).fetchall())
    return list(messages_on(connection, day_of).values())


def _utc(moment: datetime) -> datetime:
    return moment.replace(tzinfo=UTC)
