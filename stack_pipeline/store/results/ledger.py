"""The ledger: for each stage and day, what its rows were made from."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

from stack_pipeline.core.ids import digest
from stack_pipeline.store.db.database import Connection, among, scalar


@dataclass(frozen=True)
class ArchiveDay:
    day: date
    message_count: int
    input: str  # covers all earlier days too, so a change makes the days after it pending


def archive_days(connection: Connection) -> list[ArchiveDay]:
    """The days that have messages, in order."""
    days, chain = [], ""
    for day, count, own in connection.execute(
        "SELECT day, sum(message_count), md5(string_agg(digest, '' ORDER BY conversation_id)) "
        "FROM conversation_days GROUP BY day ORDER BY day"
    ).fetchall():
        chain = digest(chain, day, own)
        days.append(ArchiveDay(day, count, chain))
    return days


def archive_span(connection: Connection) -> list[date]:
    """The first and the last day that have messages, if any has."""
    span = connection.execute("SELECT min(day), max(day) FROM conversation_days").fetchall()[0]
    return [day for day in span if day]


def entries(connection: Connection) -> dict[tuple[str, date], tuple[str, str]]:
    """The input and the settings that each stage and day was made from."""
    rows = connection.execute("SELECT stage, day, input, settings FROM ledger").fetchall()
    return {(stage, day): (input_, settings) for stage, day, input_, settings in rows}


def first_fallback_day(connection: Connection) -> date | None:
    day: date | None = scalar(connection, "SELECT min(day) FROM ledger WHERE fallbacks > 0")
    return day


def reopen(connection: Connection, first: date = date.min) -> None:
    """Make every day from `first` on pending. Its rows stay readable until they are replaced."""
    connection.execute("UPDATE ledger SET input = '', fallbacks = 0 WHERE day >= ?", [first])


def drop_days(connection: Connection, tables: Sequence[str], days: Collection[date]) -> None:
    for table in (*tables, "ledger"):
        connection.execute(f"DELETE FROM {table} WHERE {among('day', days)}")


def metadata(connection: Connection, stage: str, first: date, last: date) -> dict[date, Any]:
    rows = connection.execute(
        "SELECT day, metadata FROM ledger WHERE stage = ? AND day BETWEEN ? AND ?",
        [stage, first, last],
    ).fetchall()
    return {day: json.loads(text) for day, text in rows}


def unreported(connection: Connection, limit: int) -> list[tuple[str, date, date, Any]]:
    """Entries that Dagster has not heard of, latest first: stage, the day before, day, metadata."""
    rows = connection.execute(
        """
        SELECT stage, coalesce(lag(day) OVER (PARTITION BY stage ORDER BY day), day - 1) AS before,
            day, metadata
        FROM ledger QUALIFY NOT reported ORDER BY day DESC, stage LIMIT ?
        """,
        [limit],
    ).fetchall()
    return [(stage, before, day, json.loads(text)) for stage, before, day, text in rows]


def mark_reported(connection: Connection, entries: Collection[tuple[str, date]]) -> None:
    for stage in {stage for stage, _ in entries}:
        days = among("day", (day for name, day in entries if name == stage))
        connection.execute(f"UPDATE ledger SET reported = true WHERE stage = ? AND {days}", [stage])
