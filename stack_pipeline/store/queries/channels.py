"""All conversations, and how much goes on in each."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date

from stack_pipeline.store.db.database import Connection, select
from stack_pipeline.store.queries.period import Period


@dataclass(frozen=True)
class ChannelFacts:
    id: str
    name: str
    message_count: int
    people: int
    first_day: date
    last_day: date
    is_feed: bool  # Bots wrote nearly all of it.


def list_channels(connection: Connection) -> list[ChannelFacts]:
    """Those of people first, and of them the most recently active."""
    sql = """
        WITH own AS (
            SELECT conversation_id AS id, arg_max(conversation_name, created_at) AS name,
                count(*) AS message_count, count(DISTINCT author) FILTER (NOT is_bot) AS people,
                min(day) AS first_day, max(day) AS last_day,
                count_if(is_bot OR key IN (SELECT key FROM validated_units WHERE feed_subject != 0))
                    >= 0.9 * count(*) AS is_feed
            FROM messages GROUP BY conversation_id
        )
        FROM own ORDER BY is_feed, last_day DESC, message_count DESC, id
    """
    return [ChannelFacts(**row) for row in select(connection, sql)]


def channel_names(connection: Connection) -> dict[str, str]:
    """By id, the most recently active first."""
    sql = """
        SELECT conversation_id, arg_max(conversation_name, created_at) FROM messages
        GROUP BY 1 ORDER BY max(day) DESC, 1
    """
    return dict(connection.execute(sql).fetchall())


def channel_messages_a_day(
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
