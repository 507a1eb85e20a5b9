"""The decision log: the decisions in every stack's latest account."""

from dataclasses import dataclass
from datetime import date

from stack_pipeline.records import Message, Point
from stack_pipeline.store.database import Connection
from stack_pipeline.store.messages import fetch_messages
from stack_pipeline.store.topics import points_from_json


@dataclass(frozen=True)
class Decision:
    stack_id: str
    title: str
    point: Point
    message: Message  # the main one that the point cites


def list_decisions(
    connection: Connection, since: date | None = None, limit: int = 50, offset: int = 0
) -> list[Decision]:
    """The latest first, superseded ones included, and none from a muted stack."""
    rows = connection.execute(
        """
        WITH accounts AS (
            SELECT stack_id, coalesce(label.title, summaries.title) AS title, points
            FROM summaries
            SEMI JOIN (SELECT stack_id, max(day) AS day FROM summaries GROUP BY ALL)
                USING (stack_id, day)
            LEFT JOIN stack_labels label USING (stack_id)
            WHERE day >= $since AND muted IS NOT true AND contains(points, '"kind":"decision"')
        ), points AS (
            SELECT stack_id, title, unnest(points::JSON[]) AS point FROM accounts
        )
        SELECT stack_id, title, '[' || point || ']'
        FROM points JOIN messages ON key = (point ->> '$.keys[0]')::BIGINT
        WHERE (point ->> 'kind') = 'decision' AND day >= $since
        ORDER BY created_at DESC, key, point::VARCHAR LIMIT $limit OFFSET $offset
        """,
        {"since": since or date.min, "limit": limit, "offset": offset},
    ).fetchall()
    found = [(stack_id, title, points_from_json(text)[0]) for stack_id, title, text in rows]
    messages = fetch_messages(connection, (point.keys[0] for _, _, point in found))
    return [Decision(*row, messages[row[2].keys[0]]) for row in found]
