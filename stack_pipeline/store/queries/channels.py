"""Queries on conversations: their sizes, and one day's messages with what the analysis found."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date

from stack_pipeline.analysis.search.scanning import Scope
from stack_pipeline.core.records import Message
from stack_pipeline.store.archive.messages import MESSAGE_COLUMNS, message_from_row
from stack_pipeline.store.db.database import Connection, scalar, select
from stack_pipeline.store.queries.period import Period
from stack_pipeline.store.queries.scope import BOT_SHARE, BY_BOT, scope_condition

_ORDER = "ORDER BY created_at, position, key"


@dataclass(frozen=True)
class ChannelStats:
    id: str
    name: str
    message_count: int
    people: int
    first_day: date
    last_day: date
    is_feed: bool  # Bots wrote nearly all of it.


def channel_stats(connection: Connection, scope: Scope) -> list[ChannelStats]:
    """Return the scope's conversations, the most recently active first and the feeds last."""
    where, given = scope_condition(scope)
    sql = f"""
        WITH own AS (
            SELECT conversation_id AS id, arg_max(conversation_name, created_at) AS name,
                count(*) AS message_count, count(DISTINCT author) FILTER (NOT {BY_BOT}) AS people,
                min(day) AS first_day, max(day) AS last_day,
                count_if({BY_BOT}) >= {BOT_SHARE} * count(*) AS is_feed
            FROM messages WHERE {where} GROUP BY conversation_id
        )
        FROM own ORDER BY is_feed, last_day DESC, message_count DESC, id
    """
    return [ChannelStats(**row) for row in select(connection, sql, given)]


def channel_names(connection: Connection) -> dict[str, str]:
    """Return each conversation's latest name by its id, the most recently active first."""
    sql = """
        SELECT conversation_id, arg_max(conversation_name, created_at) FROM messages
        GROUP BY 1 ORDER BY max(day) DESC, 1
    """
    return dict(connection.execute(sql).fetchall())


def channel_messages_per_day(
    connection: Connection, channels: Collection[str], first: date
) -> dict[str, dict[date, int]]:
    sql = """
        SELECT conversation_id, day, message_count FROM conversation_days
        WHERE day >= ? AND conversation_id IN (SELECT unnest(?::VARCHAR[]))
    """
    counts: dict[str, dict[date, int]] = {channel: {} for channel in channels}
    for channel, day, count in connection.execute(sql, [first, list(channels)]).fetchall():
        counts[channel][day] = count
    return counts


def messages_by_channel(connection: Connection, period: Period) -> dict[str, int]:
    sql = f"SELECT conversation_id, count(*) FROM messages WHERE {period.messages()} GROUP BY 1"
    return dict(connection.execute(sql).fetchall())


@dataclass(frozen=True)
class Channel:
    id: str
    name: str
    message_count: int


@dataclass(frozen=True)
class LoggedMessage:
    """A message with its groups. Their ids are None until its day is analysed."""

    message: Message
    unit_id: str | None
    stack_id: str | None
    episode_id: str | None


@dataclass(frozen=True)
class EpisodePart:
    title: str
    reason: str | None  # why it began; set only on its first day


def channels_on(connection: Connection, day: date) -> list[Channel]:
    """Return the day's conversations, ordered by how many messages people wrote in each."""
    sql = """
        SELECT conversation_id, max(conversation_name), count(*) FROM messages WHERE day = ?
        GROUP BY conversation_id ORDER BY count_if(NOT is_bot) DESC, 3 DESC, 2, 1
    """
    return [Channel(*row) for row in connection.execute(sql, [day]).fetchall()]


def earliest_day(connection: Connection) -> date | None:
    """Return the archive's first day with messages, if it has any."""
    day: date | None = scalar(connection, "SELECT min(day) FROM conversation_days")
    return day


def latest_day(connection: Connection) -> date | None:
    """Return the archive's last day with messages, if it has any."""
    day: date | None = scalar(connection, "SELECT max(day) FROM conversation_days")
    return day


def nearest_day(connection: Connection, day: date, channel: str | None) -> date | None:
    """Return the closest day on which the channel has messages, or else on which any has."""
    sql = """
        SELECT day FROM conversation_days
        ORDER BY coalesce(conversation_id = ?, false) DESC, abs(day - ?), day LIMIT 1
    """
    nearest: date | None = scalar(connection, sql, [channel, day])
    return nearest


def adjacent_day(connection: Connection, day: date, channel: str, step: int) -> date | None:
    """Return the channel's next day with messages (`step` 1), or its previous one (-1)."""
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


def position_in_day(connection: Connection, key: int) -> tuple[date, str, int] | None:
    """Return a message's day and channel, and how many messages come before it there."""
    rows = connection.execute(
        f"""
        SELECT day, conversation_id, row_number() OVER ({_ORDER}) - 1 FROM messages
        SEMI JOIN (FROM messages WHERE key = $key) USING (day, conversation_id)
        QUALIFY key = $key
        """,
        {"key": key},
    ).fetchall()
    return rows[0] if rows else None
