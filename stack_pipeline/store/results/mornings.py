"""Records how far the latest daily run has come. Its steps are separate Dagster runs."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from stack_pipeline.store.db.database import Connection

Step = Literal["began_at", "fetched_at", "ended_at"]
_PREFIX = "morning_"


@dataclass(frozen=True)
class Morning:
    began_at: datetime
    fetched_at: datetime | None = None  # the latest fetch, as a sync that failed is tried again
    ended_at: datetime | None = None  # when what that fetch brought was delivered


def latest(connection: Connection) -> Morning | None:
    sql = "SELECT name, value FROM facts WHERE starts_with(name, ?)"
    times = {
        name.removeprefix(_PREFIX): datetime.fromisoformat(value)
        for name, value in connection.execute(sql, [_PREFIX]).fetchall()
    }
    return Morning(**times) if "began_at" in times else None


def record(connection: Connection, step: Step, now: datetime) -> None:
    """Store the time of a step, and clear those of the steps that follow it."""
    steps = [_PREFIX + name for name in ("began_at", "fetched_at", "ended_at")]
    for name in steps[steps.index(_PREFIX + step) :]:
        connection.execute("DELETE FROM facts WHERE name = ?", [name])
    connection.execute("INSERT INTO facts VALUES (?, ?)", [_PREFIX + step, now.isoformat()])
