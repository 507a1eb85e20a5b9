"""The ledger: for each stage and day, what its rows were made from."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

from stack_pipeline.core.ids import digest
from stack_pipeline.store.db.database import Connection, Row, among, insert, scalar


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


def keep_first_day(connection: Connection) -> None:
    """Call before days may lose their messages, as a queued Dagster run may still name them."""
    connection.execute(
        "INSERT OR REPLACE INTO facts SELECT 'first_day', least(min(day), ?::DATE) "
        "FROM conversation_days HAVING count(*) > 0",
        [former_first_day(connection)],
    )


def former_first_day(connection: Connection) -> date | None:
    """The earliest day that has had messages since the last full run."""
    day: date | None = scalar(connection, "SELECT value::DATE FROM facts WHERE name = 'first_day'")
    return day


def drop_former_first_day(connection: Connection) -> None:
    connection.execute("DELETE FROM facts WHERE name = 'first_day'")


def set_on_hold(connection: Connection, is_on_hold: bool) -> None:
    """Note whether the pending days are to wait until the user starts a run."""
    connection.execute("DELETE FROM facts WHERE name = 'on_hold'")
    if is_on_hold:
        connection.execute("INSERT INTO facts VALUES ('on_hold', 'true')")


def is_on_hold(connection: Connection) -> bool:
    return bool(scalar(connection, "SELECT count(*) FROM facts WHERE name = 'on_hold'"))


def entries(connection: Connection) -> dict[tuple[str, date], tuple[str, str]]:
    """The input and the settings that each stage and day was made from."""
    rows = connection.execute("SELECT stage, day, input, settings FROM ledger").fetchall()
    return {(stage, day): (input_, settings) for stage, day, input_, settings in rows}


def replace(connection: Connection, stage: str, first: date, last: date, rows: list[Row]) -> None:
    sql = "DELETE FROM ledger WHERE stage = ? AND day BETWEEN ? AND ?"
    connection.execute(sql, [stage, first, last])
    insert(connection, "ledger", rows)


def first_fallback_days(connection: Connection) -> dict[str, date]:
    """By stage, the first day on which a request to a language model failed."""
    sql = "SELECT stage, min(day) FROM ledger WHERE fallbacks > 0 GROUP BY stage"
    return dict(connection.execute(sql).fetchall())


def note_fallback(connection: Connection, stage: str, day: date) -> None:
    """Have the next run do the stage again from this day on."""
    connection.execute("UPDATE ledger SET fallbacks = 1 WHERE stage = ? AND day = ?", [stage, day])


def reopen(connection: Connection, first: date = date.min, stage: str | None = None) -> None:
    """Make each day from `first` on pending, in one stage or all. Its rows stay until replaced."""
    sql = (
        "UPDATE ledger SET input = '', fallbacks = 0 WHERE day >= ? AND stage = coalesce(?, stage)"
    )
    connection.execute(sql, [first, stage])


def drop_days(connection: Connection, tables: Sequence[str], days: Collection[date]) -> None:
    for table in tables:
        connection.execute(f"DELETE FROM {table} WHERE {among('day', days)}")


def counts(connection: Connection, stage: str, first: date, last: date) -> dict[date, Any]:
    """The numbers that a stage noted for each day. Text in older entries is left out."""
    sql = "SELECT day, metadata FROM ledger WHERE stage = ? AND day BETWEEN ? AND ?"
    return {
        day: {name: n for name, n in json.loads(text).items() if isinstance(n, int | float)}
        for day, text in connection.execute(sql, [stage, first, last]).fetchall()
    }


def unreported_days(connection: Connection) -> set[date]:
    """The days that a stage has analysed since Dagster last heard of them."""
    sql = "SELECT DISTINCT day FROM ledger WHERE NOT reported"
    return {day for (day,) in connection.execute(sql).fetchall()}


def mark_reported(connection: Connection, stage: str, days: Collection[date]) -> None:
    sql = f"UPDATE ledger SET reported = true WHERE stage = ? AND {among('day', days)}"
    connection.execute(sql, [stage])
