"""Counts of messages and stacks by day, for the web app's charts."""

from collections.abc import Collection
from datetime import date, datetime

from stack_pipeline.store.db.database import Connection, select
from stack_pipeline.store.queries.period import AMONG_IDS, ids_parameter


def analysed_span(connection: Connection) -> tuple[date, date] | None:
    [(first, last)] = connection.execute("SELECT min(day), max(day) FROM summaries").fetchall()
    return (first, last) if first else None


def last_activity(connection: Connection) -> datetime | None:
    """Return the time of the latest analysed message."""
    latest: datetime | None = select(connection, "SELECT max(ended_at) t FROM summaries")[0]["t"]
    return latest


def messages_per_day(connection: Connection, first: date, last: date) -> dict[date, int]:
    sql = "SELECT day, sum(message_count) FROM summaries WHERE day BETWEEN ? AND ? GROUP BY day"
    return dict(connection.execute(sql, [first, last]).fetchall())


def largest_stacks(
    connection: Connection, first: date, last: date, limit: int, with_bots: bool = False
) -> list[str]:
    """Return the stacks with the most messages on these days, in the order that they began."""
    rows = connection.execute(
        f"""
        SELECT stack_id FROM (
            SELECT stack_id, min(started_at) AS started_at,
                sum(message_count - {0 if with_bots else "bot_count"}) AS size
            FROM summaries LEFT JOIN stack_labels USING (stack_id)
            WHERE day BETWEEN ? AND ? AND muted IS NOT true
            GROUP BY stack_id HAVING size > 0 ORDER BY size DESC, stack_id LIMIT {limit:d}
        ) ORDER BY started_at, stack_id
        """,
        [first, last],
    ).fetchall()
    return [stack_id for (stack_id,) in rows]


def count_hidden_stacks(connection: Connection, first: date, last: date) -> tuple[int, int]:
    """Count the stacks of these days that only bots wrote in, and those that are muted."""
    [(bots, muted)] = connection.execute(
        """
        SELECT count(*) FILTER (is_bots AND NOT is_muted), count(*) FILTER (is_muted) FROM (
            SELECT sum(message_count) = sum(bot_count) AS is_bots,
                bool_or(muted IS true) AS is_muted
            FROM summaries LEFT JOIN stack_labels USING (stack_id)
            WHERE day BETWEEN ? AND ? GROUP BY stack_id
        )
        """,
        [first, last],
    ).fetchall()
    return bots, muted


def stack_messages_per_day(
    connection: Connection, stacks: Collection[str], first: date, last: date
) -> dict[str, dict[date, int]]:
    sql = f"""
        SELECT stack_id, day, message_count FROM summaries WHERE {AMONG_IDS} AND day BETWEEN ? AND ?
    """
    counts: dict[str, dict[date, int]] = {stack: {} for stack in stacks}
    for stack, day, count in connection.execute(
        sql, [ids_parameter(stacks), first, last]
    ).fetchall():
        counts[stack][day] = count
    return counts
