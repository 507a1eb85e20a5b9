"""A stack's messages and days, in order."""

from dataclasses import dataclass
from datetime import date

from stack_pipeline.core.records import Message
from stack_pipeline.store.archive.messages import IN_ORDER, fetch_messages, messages_on
from stack_pipeline.store.db.database import Connection, among, scalar, select


@dataclass(frozen=True)
class PlacedMessage:
    message: Message
    day: date
    unit_id: str
    unit_reason: str  # why the message is in its unit
    stack_reason: str  # why the unit is in this stack


@dataclass(frozen=True)
class TimelineDay:
    day: date
    message_count: int
    news: str


@dataclass(frozen=True)
class RelatedStack:
    id: str
    title: str
    relation: str  # "earlier" or "later"
    first_day: date


def stack_messages(
    connection: Connection, stack_id: str, limit: int | None = None, offset: int = 0
) -> list[PlacedMessage]:
    rows = select(
        connection,
        f"""
        SELECT key, day, unit_id,
            if(stack_id = found_stack_id, reason, 'you put it here') AS stack_reason
        FROM placements JOIN messages USING (key, day) WHERE stack_id = ?
        {IN_ORDER} LIMIT ? OFFSET ?
        """,
        [stack_id, limit, offset],
    )
    keys = [row["key"] for row in rows]
    messages = fetch_messages(connection, keys)
    sql = f"SELECT key, reason FROM validated_units WHERE {among('key', keys)} ORDER BY day"
    reasons = dict(connection.execute(sql).fetchall())
    return [
        PlacedMessage(
            messages[key], row["day"], row["unit_id"], reasons.get(key, ""), row["stack_reason"]
        )
        for key, row in zip(keys, rows, strict=True)
    ]


def messages_before(connection: Connection, stack_id: str, day: date) -> list[Message]:
    """Return a stack's published messages from before the day, in order."""
    sql = "SELECT key, day FROM placements WHERE stack_id = ? AND day < ?"
    return list(
        messages_on(connection, dict(connection.execute(sql, [stack_id, day]).fetchall())).values()
    )


def stack_days(connection: Connection, stack_id: str) -> list[TimelineDay]:
    sql = "SELECT day, message_count, news FROM summaries WHERE stack_id = ? ORDER BY day"
    return [TimelineDay(**row) for row in select(connection, sql, [stack_id])]


def related_stacks(connection: Connection, stack_id: str) -> list[RelatedStack]:
    """Return the previous and next stacks of a recurring event, the earliest first."""
    rows = select(
        connection,
        """
        WITH rounds AS (
            SELECT DISTINCT coalesce(one.merged_into, id) AS later,
                coalesce(other.merged_into, follows) AS earlier
            FROM stack_states LEFT JOIN stack_labels one ON one.stack_id = id
            LEFT JOIN stack_labels other ON other.stack_id = follows
            WHERE follows NOT NULL
        ), related AS (
            SELECT earlier AS stack_id, 'earlier' AS relation FROM rounds WHERE later = $id
            UNION SELECT later, 'later' FROM rounds WHERE earlier = $id
        )
        SELECT stack_id AS id, relation, min(day) AS first_day,
            coalesce(any_value(label.title), arg_max(summaries.title, day)) AS title
        FROM related JOIN summaries USING (stack_id) LEFT JOIN stack_labels label USING (stack_id)
        WHERE stack_id != $id GROUP BY stack_id, relation ORDER BY first_day, id
        """,
        {"id": stack_id},
    )
    return [RelatedStack(**row) for row in rows]


def position_in_stack(connection: Connection, key: int) -> tuple[str, int] | None:
    """Return a message's stack, and how many messages come before it there."""
    rows = connection.execute(
        f"""
        SELECT stack_id, row_number() OVER ({IN_ORDER}) - 1
        FROM placements JOIN messages USING (key, day)
        WHERE stack_id = (SELECT arg_max(stack_id, day) FROM placements WHERE key = $key)
        QUALIFY key = $key
        """,
        {"key": key},
    ).fetchall()
    return rows[0] if rows else None


def first_key_of_unit(connection: Connection, unit_id: str) -> int | None:
    """Return the key of a unit's first message."""
    sql = f"SELECT key FROM placements JOIN messages USING (key, day) WHERE unit_id = ? {IN_ORDER}"
    key: int | None = scalar(connection, f"{sql} LIMIT 1", [unit_id])
    return key
