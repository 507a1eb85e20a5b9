"""Points that a reader ticked off, or marked as wrong. They count for everyone."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Literal

from stack_pipeline.core.records import Point
from stack_pipeline.store.db.database import Connection, select, stored_time

Verdict = Literal["done", "wrong"]
TickedKind = Literal["action", "open_question", "decision"]


@dataclass(frozen=True)
class Tick:
    key: int  # of the message that the point quotes
    kind: TickedKind
    verdict: Verdict
    reader: str  # their name, if they gave one
    created_at: datetime


class Ticks:
    def __init__(self, connection: Connection) -> None:
        sql = """
            SELECT key, kind, verdict, reader, ticks.created_at
            FROM ticks JOIN messages USING (arrival) ORDER BY ticks.created_at DESC
        """
        self.all = [Tick(**row) for row in select(connection, sql)]  # the latest first
        self._by_point: dict[tuple[int, str], Tick] = {(t.key, t.kind): t for t in self.all}

    def of(self, key: int, kind: str) -> Tick | None:
        return self._by_point.get((key, kind))

    def is_wrong(self, point: Point) -> bool:
        tick = self.of(point.keys[0], point.kind)
        return tick is not None and tick.verdict == "wrong"

    def marked(self, point: Point) -> Point:
        """Closed, if it was ticked off."""
        tick = self.of(point.keys[0], point.kind)
        if tick is None or (tick.verdict, point.status) != ("done", "current"):
            return point
        return replace(point, status="done" if point.kind == "action" else "answered")


def tick(
    connection: Connection, arrival: int, kind: TickedKind, verdict: Verdict | None, reader: str
) -> None:
    """None takes a tick back."""
    connection.execute("DELETE FROM ticks WHERE arrival = ? AND kind = ?", [arrival, kind])
    if verdict:
        now = stored_time(datetime.now(UTC))
        sql = "INSERT INTO ticks VALUES (?, ?, ?, ?, ?)"
        connection.execute(sql, [arrival, kind, verdict, reader, now])
