"""The points of one kind in all stacks: what the lists of decisions, actions and questions read."""

from typing import NamedTuple

from stack_pipeline.core.records import Point, PointKind
from stack_pipeline.store.db.database import Connection
from stack_pipeline.store.queries.period import Period
from stack_pipeline.store.queries.stacks import points_from_json


class StoredPoint(NamedTuple):
    stack_id: str
    title: str
    point: Point  # as its own stack knows it
    is_resolved: bool  # the source marks its thread so


def points_of_kind(
    connection: Connection, kind: PointKind, period: Period, as_of_its_end: bool = False
) -> list[StoredPoint]:
    """Those made in the period, the latest first, but for muted stacks' and wrong ones.

    They come from each stack's latest summary, or from its last one in the period.
    """
    known = period if as_of_its_end else Period(period.first)
    rows = connection.execute(
        f"""
        WITH latest AS (
            SELECT stack_id, coalesce(label.title, summaries.title) AS title, points
            FROM summaries SEMI JOIN (
                SELECT stack_id, max(day) AS day FROM summaries WHERE {known.days()} GROUP BY ALL
            ) USING (stack_id, day)
            LEFT JOIN stack_labels label USING (stack_id)
            WHERE muted IS NOT true AND contains(points, '"kind":"' || $kind || '"')
        ), points AS (
            SELECT stack_id, title, unnest(points::JSON[]) AS point FROM latest
        )
        SELECT stack_id, title, '[' || point || ']' AS listed, is_resolved
        FROM points JOIN messages ON key = (point ->> '$.keys[0]')::BIGINT
        WHERE (point ->> 'kind') = $kind AND {period.messages()}
            AND arrival NOT IN (SELECT arrival FROM ticks WHERE kind = $kind AND verdict = 'wrong')
        ORDER BY created_at DESC, key, listed
        """,
        {"kind": kind},
    ).fetchall()
    return [
        StoredPoint(stack, title, points_from_json(listed)[0], is_resolved)
        for stack, title, listed, is_resolved in rows
    ]
