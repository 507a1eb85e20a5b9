"""The `points` table: how a point is stored, and the points of a stack or of one kind."""

import json
from collections.abc import Iterable, Sequence
from datetime import date
from typing import Any, NamedTuple

from stack_pipeline.core.records import Point, PointKind
from stack_pipeline.store.db.database import Connection, Row
from stack_pipeline.store.queries.period import Period

# In the order that `point_from_values` takes them.
POINT_COLUMNS = (
    "kind, text, key, other_keys, author, owner, status, closed_by, weight, closes, closes_id, "
    "due, is_written, possible_kind"
)


class StoredPoint(NamedTuple):
    """A point with its stack. Its status does not yet reflect other stacks or readers."""

    stack_id: str
    title: str
    point: Point
    is_resolved: bool  # whether the source marks its thread as resolved


def point_row(day: date, stack_id: str, position: int, point: Point) -> Row:
    """Return a point's row, with nulls in the columns that match it across stacks."""
    return {
        "day": day,
        "stack_id": stack_id,
        "position": position,
        "kind": point.kind,
        "text": point.text,
        "key": point.keys[0],
        "other_keys": point.keys[1:] or None,  # A null converts much faster than an empty list.
        "author": point.author,
        "owner": point.owner,
        "status": point.status,
        "closed_by": point.closed_by,
        "weight": point.weight,
        "closes": point.closes,
        "closes_id": point.closes_id,
        "due": point.due,
        "is_written": point.is_written,
        "possible_kind": point.possible_kind,
        "subject": None,
        "line": None,
        "made_at": None,
        "conversation_id": None,
    }


def point_from_values(values: Sequence[Any]) -> Point:
    """Build a point from the values of `POINT_COLUMNS`."""
    kind, text, key, other_keys, *rest = values
    return Point(kind, text, (key, *other_keys) if other_keys else (key,), *rest)


def cited_keys(points: Iterable[Point]) -> list[int]:
    """Return the keys of the messages that the points cite, and of those that closed them."""
    return [key for point in points for key in (*point.keys, point.closed_by) if key is not None]


def attach_points(connection: Connection, summaries: Sequence[Row]) -> None:
    """Add a tuple of `points` to each row, which needs the `stack_id` and `day` of a summary.

    The rows must be of different stacks.
    """
    if not summaries:
        return
    days = [row["day"] for row in summaries]
    sql = f"""
        SELECT stack_id, {POINT_COLUMNS} FROM points SEMI JOIN (
            SELECT unnest(?::JSON::VARCHAR[]) AS stack_id, unnest(?::JSON::DATE[]) AS day
        ) USING (stack_id, day)
        WHERE {Period(min(days), max(days)).days()} ORDER BY position
    """
    points: dict[str, list[Point]] = {row["stack_id"]: [] for row in summaries}
    parameters = [json.dumps(list(points)), json.dumps(days, default=str)]
    for values in connection.execute(sql, parameters).fetchall():
        points[values[0]].append(point_from_values(values[1:]))
    for row in summaries:
        row["points"] = tuple(points[row["stack_id"]])


def matchable_points(connection: Connection, period: Period) -> list[Row]:
    """Return the points that were still open at the end of the day that made them, in order.

    Each row has the `point`, its `day`, its `stack_id` and the stems of its `subject`.
    """
    sql = f"""
        SELECT day, stack_id, subject, {POINT_COLUMNS} FROM points
        WHERE {period.days()} AND made_at NOT NULL AND status = 'current' ORDER BY made_at, key
    """
    return [
        {"day": day, "stack_id": stack, "subject": subject, "point": point_from_values(values)}
        for day, stack, subject, *values in connection.execute(sql).fetchall()
    ]


def points_of_kind(
    connection: Connection, kind: PointKind, period: Period, as_of_its_end: bool = False
) -> list[StoredPoint]:
    """Return the period's points that are, or may be, of one kind, the latest first.

    They come from each stack's latest summary or, with `as_of_its_end`, from its last one in the
    period. Muted stacks and points that a reader marked as wrong are left out.
    """
    days = (period if as_of_its_end else Period(period.first)).days()
    rows = connection.execute(
        f"""
        WITH latest AS (
            SELECT stack_id, max(day) AS day, arg_max(title, day) AS title FROM summaries
            WHERE {days} GROUP BY stack_id
        )
        SELECT stack_id, coalesce(label.title, latest.title), is_resolved, {POINT_COLUMNS}
        FROM (FROM points WHERE coalesce(possible_kind, kind) = $kind AND {days})
        JOIN latest USING (stack_id, day)
        JOIN (
            SELECT key, created_at, arrival, is_resolved FROM messages WHERE {period.messages()}
        ) USING (key)
        LEFT JOIN stack_labels label USING (stack_id)
        WHERE muted IS NOT true
            AND arrival NOT IN (SELECT arrival FROM ticks WHERE kind = $kind AND verdict = 'wrong')
        ORDER BY created_at DESC, key, text, position
        """,
        {"kind": kind},
    ).fetchall()
    return [StoredPoint(row[0], row[1], point_from_values(row[3:]), row[2]) for row in rows]
