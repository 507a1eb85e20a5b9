"""One day of one conversation as it was written, with what the analysis made of it."""

from dataclasses import dataclass
from datetime import date

from stack_pipeline.core.records import Message
from stack_pipeline.store.archive.messages import MESSAGE_COLUMNS, message_from_row
from stack_pipeline.store.db.database import Connection, scalar, select

_ORDER = "ORDER BY created_at, position, key"


@dataclass(frozen=True)
class Channel:
    id: str
    name: str
    message_count: int


@dataclass(frozen=True)
class LoggedMessage:
    """The ids are None until a run has been through its day."""

    message: Message
    unit_id: str | None
    stack_id: str | None
    episode_id: str | None


@dataclass(frozen=True)
class EpisodePart:
    title: str
    reason: str | None  # of its boundary, on the day that it began


def channels_on(connection: Connection, day: date) -> list[Channel]:
    """The one that people wrote most in first."""
    sql = """
        SELECT conversation_id, max(conversation_name), count(*) FROM messages WHERE day = ?
        GROUP BY conversation_id ORDER BY count_if(NOT is_bot) DESC, 3 DESC, 2, 1
    """
    return [Channel(*row) for row in connection.execute(sql, [day]).fetchall()]


def nearest_day(connection: Connection, day: date, channel: str | None) -> date | None:
    """The closest day on which the channel, or else any, has messages."""
    sql = """
        SELECT day FROM conversation_days
        ORDER BY coalesce(conversation_id = ?, false) DESC, abs(day - ?), day LIMIT 1
    """
    nearest: date | None = scalar(connection, sql, [channel, day])
    return nearest


def adjacent_day(connection: Connection, day: date, channel: str, step: int) -> date | None:
    """The channel's next day with messages (`step` 1), or its day before (-1)."""
    sql = """
        SELECT day FROM conversation_days WHERE sign(day - $day) = $step AND conversation_id = $id
        ORDER BY abs(day - $day) LIMIT 1
    """
    other: date | None = scalar(connection, sql, {"day": day, "id": channel, "step": step})
    return other


def day_log(
    connection: Connection, day: date, channel: str, limit: int, offset: int
) -> list[LoggedMessage]:
    rows = connection.execute(
        f"""
        SELECT unit_id, stack_id, episode_id, {MESSAGE_COLUMNS}
        FROM (FROM messages WHERE day = $day AND conversation_id = $channel)
        LEFT JOIN (SELECT key, unit_id, stack_id FROM placements WHERE day = $day) USING (key)
        LEFT JOIN (SELECT key, episode_id FROM episodes WHERE day = $day) USING (key)
        {_ORDER} LIMIT {limit:d} OFFSET {offset:d}
        """,
        {"day": day, "channel": channel},
    ).fetchall()
    return [LoggedMessage(message_from_row(row[3:]), *row[:3]) for row in rows]


def episodes_on(connection: Connection, day: date, channel: str) -> dict[str, EpisodePart]:
    sql = "SELECT episode_id, title, reason FROM episode_days WHERE day = ? AND conversation_id = ?"
    return {
        row.pop("episode_id"): EpisodePart(**row) for row in select(connection, sql, [day, channel])
    }


def place_in_day(connection: Connection, key: int) -> tuple[date, str, int] | None:
    """A message's day and channel, and how many messages come before it there."""
    rows = connection.execute(
        f"""
        SELECT day, conversation_id, row_number() OVER ({_ORDER}) - 1 FROM messages
        SEMI JOIN (FROM messages WHERE key = $key) USING (day, conversation_id)
        QUALIFY key = $key
        """,
        {"key": key},
    ).fetchall()
    return rows[0] if rows else None
