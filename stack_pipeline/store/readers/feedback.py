"""Readers' feedback on points, from `stacks tick`: done or wrong. It applies for everyone."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Literal

from stack_pipeline.core.records import Point
from stack_pipeline.store.db.database import Connection, select, stored_time

Verdict = Literal["done", "wrong"]
FeedbackKind = Literal["action", "open_question", "decision"]


@dataclass(frozen=True)
class Feedback:
    key: int  # of the message that the point quotes
    kind: FeedbackKind
    verdict: Verdict
    reader: str  # their name, if they gave one
    created_at: datetime


class PointFeedback:
    """All feedback, to be looked up by a point's message and kind."""

    def __init__(self, connection: Connection) -> None:
        sql = """
            SELECT key, kind, verdict, reader, ticks.created_at
            FROM ticks JOIN messages USING (arrival) ORDER BY ticks.created_at DESC
        """
        self.all = [Feedback(**row) for row in select(connection, sql)]  # the latest first
        self._by_point: dict[tuple[int, str], Feedback] = {
            (one.key, one.kind): one for one in self.all
        }

    def get(self, key: int, kind: str) -> Feedback | None:
        return self._by_point.get((key, kind))

    def is_wrong(self, point: Point) -> bool:
        feedback = self.get(point.keys[0], point.kind)
        return feedback is not None and feedback.verdict == "wrong"

    def update_point(self, point: Point) -> Point:
        """Return the point, closed if a reader marked it as done."""
        feedback = self.get(point.keys[0], point.kind)
        if feedback is None or (feedback.verdict, point.status) != ("done", "current"):
            return point
        return replace(point, status="done" if point.kind == "action" else "answered")


def save_feedback(
    connection: Connection, arrival: int, kind: FeedbackKind, verdict: Verdict | None, reader: str
) -> None:
    """Store a verdict on the point of this kind that quotes a message. None removes it."""
    connection.execute("DELETE FROM ticks WHERE arrival = ? AND kind = ?", [arrival, kind])
    if verdict:
        now = stored_time(datetime.now(UTC))
        sql = "INSERT INTO ticks VALUES (?, ?, ?, ?, ?)"
        connection.execute(sql, [arrival, kind, verdict, reader, now])
