"""The decision log: the decisions in every stack's latest summary."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date

from stack_pipeline.core.records import Message, Point
from stack_pipeline.store.archive.messages import fetch_messages
from stack_pipeline.store.db.database import Connection, scalar, select
from stack_pipeline.store.queries.reversals import Reversals
from stack_pipeline.store.queries.stacks import cited_keys, points_from_json

_DECISIONS = """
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
    SELECT stack_id, title, '[' || point || ']' AS point, created_at, key
    FROM points JOIN messages ON key = (point ->> '$.keys[0]')::BIGINT
    WHERE (points.point ->> 'kind') = 'decision' AND day >= $since
"""


@dataclass(frozen=True)
class Decision:
    stack_id: str
    title: str
    point: Point
    cited: Mapping[int, Message]  # holds its messages, and the one that superseded it

    @property
    def message(self) -> Message:
        """The main one that the point cites."""
        return self.cited[self.point.keys[0]]

    @property
    def superseded_by(self) -> Message | None:
        return None if self.point.closed_by is None else self.cited.get(self.point.closed_by)


def list_decisions(
    connection: Connection, since: date | None = None, limit: int = 50, offset: int = 0
) -> list[Decision]:
    """The latest first, superseded ones included, and none from a muted stack."""
    rows = select(
        connection,
        f"FROM ({_DECISIONS}) ORDER BY created_at DESC, key, point LIMIT $limit OFFSET $offset",
        {"since": since or date.min, "limit": limit, "offset": offset},
    )
    reversals = Reversals(connection, {row["stack_id"] for row in rows})
    points = [reversals.marked(*points_from_json(row["point"])) for row in rows]
    cited = fetch_messages(connection, cited_keys(points))
    return [
        Decision(row["stack_id"], row["title"], point, cited)
        for row, point in zip(rows, points, strict=True)
    ]


def decision_count(connection: Connection, since: date | None = None) -> int:
    sql = f"SELECT count(*) FROM ({_DECISIONS})"
    return int(scalar(connection, sql, {"since": since or date.min}))
