"""A stack's messages and days, in order."""

from dataclasses import dataclass
from datetime import date

from stack_pipeline.records import Message
from stack_pipeline.store.database import Connection, among, select
from stack_pipeline.store.messages import fetch_messages


@dataclass(frozen=True)
class PlacedMessage:
    message: Message
    day: date
    unit_id: str
    unit_reason: str  # why the message is in its unit
    stack_reason: str  # why the unit is in this stack


@dataclass(frozen=True)
class TopicDay:
    day: date
    message_count: int
    news: str


def topic_messages(
    connection: Connection, stack_id: str, limit: int | None = None, offset: int = 0
) -> list[PlacedMessage]:
    rows = select(
        connection,
        """
        SELECT key, day, unit_id,
            if(stack_id = found_stack_id, reason, 'you put it here') AS stack_reason
        FROM placements JOIN messages USING (key, day) WHERE stack_id = ?
        ORDER BY created_at, position, key LIMIT ? OFFSET ?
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


def topic_days(connection: Connection, stack_id: str) -> list[TopicDay]:
    sql = "SELECT day, message_count, news FROM summaries WHERE stack_id = ? ORDER BY day"
    return [TopicDay(**row) for row in select(connection, sql, [stack_id])]
