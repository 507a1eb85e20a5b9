"""The record of each run."""

from dataclasses import asdict, dataclass, replace
from datetime import UTC, date, datetime
from typing import Literal

from stack_pipeline.store.db.database import Connection, insert, select, stored_time

Mode = Literal["full", "incremental"]
Status = Literal["running", "completed", "failed", "stale"]


@dataclass
class RunRecord:
    id: str
    mode: Mode
    status: Status
    engine: str
    started_at: datetime
    finished_at: datetime | None = None
    first_day: date | None = None
    last_day: date | None = None
    days: int = 0
    new_messages: int = 0
    context_messages: int = 0
    progress: float = 0.0
    stacks: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float = 0.0
    max_cost_usd: float | None = None
    fallbacks: int = 0
    fallback_cause: str | None = None
    error: str | None = None

    def followed_by(self, later: "RunRecord") -> "RunRecord":
        """Return one record for this run and a later one that does other stages of its days."""
        days = [day for one in (self, later) for day in (one.first_day, one.last_day) if day]
        return replace(
            later,
            status="failed" if self.error and later.status == "completed" else later.status,
            error=self.error or later.error,
            started_at=self.started_at,
            first_day=min(days, default=None),
            last_day=max(days, default=None),
            days=max(self.days, later.days),
            new_messages=max(self.new_messages, later.new_messages),
            input_tokens=self.input_tokens + later.input_tokens,
            output_tokens=self.output_tokens + later.output_tokens,
            cost_usd=round(self.cost_usd + later.cost_usd, 6),
            fallbacks=self.fallbacks + later.fallbacks,
            fallback_cause=later.fallback_cause or self.fallback_cause,
        )


def save_run(connection: Connection, record: RunRecord) -> None:
    connection.execute("DELETE FROM runs WHERE id = ?", [record.id])
    insert(connection, "runs", [asdict(record)])


def find_run(connection: Connection, run_id: str) -> RunRecord | None:
    rows = select(connection, "FROM runs WHERE id = ?", [run_id])
    return RunRecord(**rows[0]) if rows else None


def latest_runs(connection: Connection, limit: int) -> list[RunRecord]:
    """The latest first. One that was dated ahead by a wrong clock comes last."""
    sql = "FROM runs ORDER BY started_at > ?, started_at DESC LIMIT ?"
    rows = select(connection, sql, [stored_time(datetime.now(UTC)), limit])
    return [RunRecord(**row) for row in rows]


def mark_stale(connection: Connection) -> None:
    """Call while holding the writer's lock, when no other run can be alive."""
    connection.execute("UPDATE runs SET status = 'stale' WHERE status = 'running'")
