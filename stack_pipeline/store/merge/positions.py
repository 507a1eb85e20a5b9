"""Keeps messages of equal time in their source's order, however the export was split."""

from collections.abc import Sequence
from datetime import date
from itertools import groupby
from operator import itemgetter

from stack_pipeline.store.db.database import Connection, column, insert


def renumber(connection: Connection) -> set[date]:
    """Reorder the messages that share a time with this import's new ones. Return their days."""
    connection.execute(
        """
        CREATE TEMP TABLE shared_times AS
        WITH arrivals AS (
            SELECT created_at, key, is_new, position FROM messages
            LEFT JOIN (SELECT DISTINCT key, is_new FROM placed WHERE is_new) USING (key)
            WHERE created_at BETWEEN (SELECT min(created_at) FROM posts)
                AND (SELECT max(created_at) FROM posts)
                AND created_at IN (SELECT created_at FROM posts)
        )
        SELECT * FROM arrivals WHERE created_at IN (
            SELECT created_at FROM arrivals GROUP BY 1
            HAVING bool_or(is_new) AND bool_or(is_new IS NULL OR position < 0)
        );
        CREATE TEMP TABLE renumbered (key BIGINT, position BIGINT);
        """
    )
    moments = connection.execute(
        """
        SELECT stored, incoming FROM (
            SELECT created_at, list(key ORDER BY position) FILTER (is_new IS NULL) AS stored
            FROM shared_times GROUP BY 1
        ) JOIN (
            SELECT s.created_at, list([part, s.key] ORDER BY sequence) AS incoming
            FROM shared_times s JOIN placed USING (key) JOIN posts USING (sequence) GROUP BY 1
        ) USING (created_at)
        """
    ).fetchall()
    rows: list[dict[str, int]] = []
    for stored, incoming in moments:
        order = stored or []
        for _, of_file in groupby(incoming, itemgetter(0)):
            order = _interleave(order, [key for _, key in of_file])
        rows.extend({"key": key, "position": position} for position, key in enumerate(order))
    if not rows:
        return set()
    insert(connection, "renumbered", rows)
    connection.execute(
        "UPDATE messages SET position = r.position FROM renumbered r WHERE messages.key = r.key"
    )
    return set(column(connection, "SELECT day FROM messages SEMI JOIN renumbered USING (key)"))


def _interleave(stored: Sequence[int], incoming: Sequence[int]) -> list[int]:
    """Merge two orders of keys into one that keeps both where it can."""
    known = set(stored)
    before: dict[int, list[int]] = {}
    pending: list[int] = []
    for key in dict.fromkeys(incoming):
        if key in known:
            before[key], pending = pending, []
        else:
            pending.append(key)
    return [k for key in stored for k in (*before.get(key, ()), key)] + pending
