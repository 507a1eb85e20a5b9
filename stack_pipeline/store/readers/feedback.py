"""Readers' feedback on points, from `stacks tick`: confirmed, done or wrong. It holds for all."""

from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Literal

from stack_pipeline.core.records import CAN_CLOSE, Point, PointKind
from stack_pipeline.store.db.database import Connection, among, select, stored_time

Verdict = Literal["confirmed", "done", "wrong"]
FeedbackKind = Literal["action", "open_question", "decision", "announcement", "outcome"]


@dataclass(frozen=True)
class Feedback:
    key: int  # of the message that the point quotes
    kind: FeedbackKind
    verdict: Verdict
    reader: str  # their name, if they gave one
    created_at: datetime


class PointFeedback:
    """The latest verdict on each point, to be looked up by its message and its likely kind."""

    def __init__(self, connection: Connection) -> None:
        sql = """
            SELECT key, kind, verdict, reader, ticks.created_at
            FROM ticks JOIN messages USING (arrival)
            QUALIFY 1 = row_number() OVER (
                PARTITION BY arrival, kind ORDER BY verdict = 'confirmed'
            )
            ORDER BY ticks.created_at DESC
        """
        self.all = [Feedback(**row) for row in select(connection, sql)]  # the latest first
        self._by_point: dict[tuple[int, str], Feedback] = {
            (one.key, one.kind): one for one in self.all
        }
        self._wrong_kinds: dict[int, set[str]] = defaultdict(set)
        for one in self.all:
            if one.verdict == "wrong":
                self._wrong_kinds[one.key].add(one.kind)
        self._other_kinds = _other_kinds(connection, self._wrong_kinds)

    def get(self, key: int, kind: str) -> Feedback | None:
        return self._by_point.get((key, kind))

    def is_wrong(self, key: int, kind: PointKind) -> bool:
        return kind in self._wrong_kinds.get(key, ())

    def discredited_keys(self) -> set[int]:
        """Return the messages that state nothing but what was marked as wrong."""
        return {
            key
            for key, kinds in self._wrong_kinds.items()
            if kinds != {"open_question"} and not self._other_kinds.get(key)
        }

    def reopen(self, point: Point) -> Point:
        """Return the point, current again if all that closed it was marked as wrong."""
        if point.closed_by is None or point.closed_by not in self._wrong_kinds:
            return point
        closing = {kind for kind, closed in CAN_CLOSE.items() if point.likely_kind in closed}
        is_denied = not self._wrong_kinds[point.closed_by].isdisjoint(closing)
        if is_denied and self._other_kinds.get(point.closed_by, set()).isdisjoint(closing):
            return replace(point, status="current", closed_by=None)
        return point

    def update_point(self, point: Point) -> Point:
        """Return the point, of its kind if a reader confirmed it, and closed if they ticked it."""
        feedback = self.get(point.keys[0], point.likely_kind)
        if feedback is None or feedback.verdict == "wrong":
            return point
        point = point.confirmed()
        if (feedback.verdict, point.status) != ("done", "current"):
            return point
        return replace(point, status="done" if point.kind == "action" else "answered")


def save_feedback(
    connection: Connection, arrival: int, kind: FeedbackKind, verdict: Verdict | None, reader: str
) -> None:
    """Store a verdict on the point of this kind that quotes a message. None removes the latest.

    A confirmation stays beneath a later verdict, so that reopening an action does not undo it.
    """
    delete = "DELETE FROM ticks WHERE arrival = ? AND kind = ?"
    later = connection.execute(f"{delete} AND verdict != 'confirmed' RETURNING 1", [arrival, kind])
    if verdict == "confirmed" or not (verdict or later.fetchall()):
        connection.execute(delete, [arrival, kind])
    if verdict:
        now = stored_time(datetime.now(UTC))
        sql = "INSERT INTO ticks VALUES (?, ?, ?, ?, ?)"
        connection.execute(sql, [arrival, kind, verdict, reader, now])


def _other_kinds(connection: Connection, wrong: dict[int, set[str]]) -> dict[int, set[str]]:
    """Return the likely kinds of these messages' points, but for the wrong ones."""
    found: dict[int, set[str]] = defaultdict(set)
    if wrong:
        sql = f"""
            SELECT DISTINCT key, coalesce(possible_kind, kind) FROM points
            WHERE {among("key", wrong)}
        """
        for key, kind in connection.execute(sql).fetchall():
            found[key] |= {kind} - wrong[key]
    return found
