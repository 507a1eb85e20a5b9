"""The decision log: the decisions in every stack's latest account."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta

from stack_pipeline.records import Message, Point
from stack_pipeline.store.database import Connection, scalar
from stack_pipeline.store.messages import fetch_messages
from stack_pipeline.store.topics import Topic, points_from_json
from stack_pipeline.summarising.reversals import overturns_elsewhere, undoes

_REACH = timedelta(days=60)  # of a reversal, back into other stacks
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


@dataclass(frozen=True)
class _Entry:
    stack_id: str
    title: str
    point: Point
    made_at: datetime


def list_decisions(
    connection: Connection, since: date | None = None, limit: int = 50, offset: int = 0
) -> list[Decision]:
    """The latest first, superseded ones included, and none from a muted stack."""
    entries = _entries(connection, since, offset + limit)
    page = entries[offset:]
    points = _as_they_stand(page, entries)
    keys = (key for point in points for key in (*point.keys, point.closed_by) if key is not None)
    cited = fetch_messages(connection, keys)
    return [
        Decision(entry.stack_id, entry.title, point, cited)
        for entry, point in zip(page, points, strict=True)
    ]


def with_later_reversals(connection: Connection, topic: Topic) -> Topic:
    """A stack's account knows only its own messages, and a decision can be undone in another."""
    if not any(point.kind == "decision" for point in topic.points):
        return topic
    entries = _entries(connection, topic.started_at.date() - timedelta(days=1))
    own = [entry for entry in entries if entry.stack_id == topic.id]
    now = dict(zip((entry.point for entry in own), _as_they_stand(own, entries), strict=True))
    return replace(topic, points=tuple(now.get(point, point) for point in topic.points))


def decision_count(connection: Connection, since: date | None = None) -> int:
    sql = f"SELECT count(*) FROM ({_DECISIONS})"
    return int(scalar(connection, sql, {"since": since or date.min}))


def _entries(connection: Connection, since: date | None, limit: int | None = None) -> list[_Entry]:
    rows = connection.execute(
        f"FROM ({_DECISIONS}) ORDER BY created_at DESC, key, point LIMIT $limit",
        {"since": since or date.min, "limit": limit},
    ).fetchall()
    return [_Entry(id, title, points_from_json(text)[0], at) for id, title, text, at, _ in rows]


def _as_they_stand(wanted: Sequence[_Entry], entries: Sequence[_Entry]) -> list[Point]:
    """The points of `wanted`, each marked if another stack reversed it. Both are latest first."""
    if not wanted:
        return []
    near = (e for e in entries if wanted[-1].made_at < e.made_at <= wanted[0].made_at + _REACH)
    reversals = [e for e in near if e.point.status == "current" and undoes(e.point.text)]

    def standing(old: _Entry) -> Point:
        for new in reversed(reversals) if old.point.status == "current" else ():
            is_in_reach = old.made_at < new.made_at <= old.made_at + _REACH
            is_elsewhere = is_in_reach and new.stack_id != old.stack_id
            if is_elsewhere and overturns_elsewhere(new.point.text, old.point.text):
                return replace(old.point, status="superseded", closed_by=new.point.keys[0])
        return old.point

    return [standing(entry) for entry in wanted]
