"""Records how far the latest daily run has come. Its steps are separate Dagster runs."""

from dataclasses import dataclass
from datetime import datetime

from stack_pipeline.store.db.database import Connection

_PREFIX = "morning_"


@dataclass(frozen=True)
class Morning:
    began_at: datetime
    first_fetched_at: datetime | None = None
    fetched_at: datetime | None = None  # later than that if a sync was tried again
    ended_at: datetime | None = None  # when what the latest fetch brought was delivered


def latest(connection: Connection) -> Morning | None:
    sql = "SELECT name, value FROM facts WHERE starts_with(name, ?)"
    times = {
        name.removeprefix(_PREFIX): datetime.fromisoformat(value)
        for name, value in connection.execute(sql, [_PREFIX]).fetchall()
    }
    return Morning(**times) if times else None


def save(connection: Connection, morning: Morning) -> None:
    connection.execute("DELETE FROM facts WHERE starts_with(name, ?)", [_PREFIX])
    rows = [(_PREFIX + name, time.isoformat()) for name, time in vars(morning).items() if time]
    connection.executemany("INSERT INTO facts VALUES (?, ?)", rows)
