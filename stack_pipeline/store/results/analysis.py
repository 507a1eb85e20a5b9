"""The stages' own reads and writes of derived rows."""

from collections.abc import Collection, Mapping, Sequence
from datetime import date, datetime
from typing import Any

from stack_pipeline.core.records import EpisodeSummary, Link, StackState
from stack_pipeline.store.db.database import (
    Connection,
    Row,
    among,
    insert,
    scalar,
    select,
    stored_time,
)


def replace_days(
    connection: Connection, first: date, last: date, rows: Mapping[str, Sequence[Row]]
) -> None:
    for table, new_rows in rows.items():
        connection.execute(f"DELETE FROM {table} WHERE day BETWEEN ? AND ?", [first, last])
        insert(connection, table, new_rows)


def column_of_days(
    connection: Connection, table: str, column: str, first: date, last: date
) -> dict[int, Any]:
    sql = f"SELECT key, {column} FROM {table} WHERE day BETWEEN ? AND ?"
    return dict(connection.execute(sql, [first, last]).fetchall())


def rows_of_keys(
    connection: Connection, table: str, keys: Collection[int], before: date
) -> list[Row]:
    return select(connection, f"FROM {table} WHERE day < ? AND {among('key', keys)}", [before])


def links(
    connection: Connection, first: date, last: date, keys: Collection[int] | None = None
) -> dict[int, Link]:
    rows = connection.execute(
        "SELECT key, parent, reason, confidence, runner_up, runner_up_chance, feed_subject "
        "FROM validated_units "
        f"WHERE day BETWEEN ? AND ? AND {'true' if keys is None else among('key', keys)}",
        [first, last],
    ).fetchall()
    return {row[0]: Link(*row) for row in rows}


def threads_of_units(
    connection: Connection, table: str, units: Collection[str], before: date
) -> dict[str, str]:
    rows = connection.execute(
        f"""
        SELECT unit_id, min(thread_id) FROM {table} JOIN messages USING (key, day)
        WHERE day < ? AND thread_id IS NOT NULL AND unit_id IN (SELECT unnest(?::VARCHAR[]))
        GROUP BY unit_id
        """,
        [before, list(units)],
    ).fetchall()
    return dict(rows)


def stack_states(
    connection: Connection, before: date, since: datetime, limit: int, also: Collection[str]
) -> list[StackState]:
    """The last state of the latest stacks that were active since a time, and of those named."""
    rows = select(
        connection,
        """
        SELECT * EXCLUDE (day) FROM stack_states SEMI JOIN (
            (
                SELECT id, max(day) AS day FROM stack_states
                WHERE day < $before AND ended_at >= $since
                GROUP BY id ORDER BY max(ended_at) DESC, id DESC LIMIT $limit
            )
            UNION
            SELECT id, max(day) FROM stack_states
            WHERE day < $before AND id IN (SELECT unnest($also::VARCHAR[])) GROUP BY id
        ) USING (id, day)
        """,
        {"before": before, "since": stored_time(since), "limit": limit, "also": list(also)},
    )
    for row in rows:
        row.update(participants=tuple(row["participants"]), sample=tuple(row["sample"]))
    return [StackState(**row) for row in rows]


def latest_rows(
    connection: Connection, table: str, id_column: str, ids: Collection[str], before: date
) -> list[Row]:
    """Each id's row of its last day before the given one."""
    return select(
        connection,
        f"""
        FROM {table} SEMI JOIN (
            SELECT {id_column}, max(day) AS day FROM {table}
            WHERE day < ? AND {id_column} IN (SELECT unnest(?::VARCHAR[])) GROUP BY ALL
        ) USING ({id_column}, day)
        """,
        [before, list(ids)],
    )


def written_rows(connection: Connection, first: date, last: date) -> list[Row]:
    """The summaries of these days that a language model wrote, by day."""
    sql = "FROM summaries WHERE day BETWEEN ? AND ? AND input_hash NOT NULL ORDER BY day"
    return select(connection, sql, [first, last])


def has_written_rows(connection: Connection) -> bool:
    return bool(scalar(connection, "SELECT count(input_hash) FROM summaries"))


def first_unanalysed_day(connection: Connection) -> date | None:
    day: date | None = scalar(
        connection, "SELECT min(day) FROM messages ANTI JOIN placements USING (key, day)"
    )
    return day


def episode_summaries(
    connection: Connection, ids: Collection[str], before: date
) -> dict[str, EpisodeSummary]:
    return {
        row["episode_id"]: EpisodeSummary(
            row["title"], row["summary"], tuple(row["tags"]), row["importance"], row["tone"]
        )
        for row in latest_rows(connection, "episode_days", "episode_id", ids, before)
    }


def unanalysed_count(connection: Connection, first: date) -> int:
    """How many messages from this day on are in no stack yet."""
    sql = (
        "SELECT count(*) FROM messages ANTI JOIN (FROM placements WHERE day >= $first) "
        "USING (key, day) WHERE day >= $first"
    )
    return int(scalar(connection, sql, {"first": first}))


def context_count(connection: Connection, first: date, size: int) -> int:
    """How many older messages a run from this day on reads as context."""
    sql = """
        SELECT sum(least(earlier, $size)) FROM (
            SELECT coalesce(sum(message_count) FILTER (day < $first), 0) AS earlier
            FROM conversation_days GROUP BY conversation_id HAVING max(day) >= $first
        )
    """
    return int(scalar(connection, sql, {"first": first, "size": size}) or 0)


def misplaced_count(connection: Connection, table: str, first: date, last: date) -> int:
    """How many messages of these days do not have exactly one row in the table."""
    sql = f"""
        SELECT count(*) FROM (
            SELECT key FROM (
                SELECT key, 1 AS archived, 0 AS placed FROM messages WHERE day BETWEEN $1 AND $2
                UNION ALL SELECT key, 0, 1 FROM {table} WHERE day BETWEEN $1 AND $2
            )
            GROUP BY key HAVING sum(archived) != 1 OR sum(placed) != 1
        )
    """
    return int(scalar(connection, sql, [first, last]))
