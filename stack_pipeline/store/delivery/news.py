"""Finds which arrivals are ready to be posted, and which of them are news and not old history."""

from dataclasses import dataclass, replace
from datetime import date, datetime
from zoneinfo import ZoneInfo

from stack_pipeline.store.archive.arrivals import Arrivals, ready_after
from stack_pipeline.store.db.database import Connection, column, scalar, select, stored_time
from stack_pipeline.store.queries.period import Period

# Enough for a source that is fed every fortnight, and a week late, beside one that is live.
LATE_DAYS = 21

# A digest reads a day's summaries, which a run writes some time after it has placed the messages.
_WAITING = """(
    SELECT day, key, arrival FROM messages ANTI JOIN (
        FROM placements WHERE day NOT IN (
            SELECT day FROM (FROM ledger WHERE stage = 'stacks' AND input != '')
            ANTI JOIN (FROM ledger WHERE stage = 'summaries') USING (day, input)
        )
    ) USING (day, key)
)"""


@dataclass(frozen=True)
class Pending:
    """The messages that arrived after some number."""

    ready: Arrivals  # They stop before the first that waits, so a delivery of them skips nothing.
    waiting: int  # for a run
    last_waiting_day: date | None


def pending_after(connection: Connection, after: int, zone: ZoneInfo) -> Pending:
    """Return what arrived after a number. After a change of zone, all of it waits for a run."""
    moved = """
        SELECT EXISTS (
            FROM messages JOIN placements USING (key)
            WHERE arrival > ? AND messages.day != placements.day
        )
    """
    is_moving = has_other_zone(connection, zone) or scalar(connection, moved, [after])
    [(first, count, last_day)] = connection.execute(
        f"SELECT min(arrival), count(*), max(day) FROM {'messages' if is_moving else _WAITING} "
        "WHERE arrival > ?",
        [after],
    ).fetchall()
    ready = ready_after(connection, after) if first is None else Arrivals(after, first - 1)
    return Pending(ready, count, last_day)


def has_other_zone(connection: Connection, zone: ZoneInfo) -> bool:
    """Return whether the archive's days are still those of an earlier time zone."""
    sql = "SELECT value FROM facts WHERE name = 'timezone'"
    return scalar(connection, sql) not in (None, zone.key)


def first_waiting_day(connection: Connection, after: date) -> date | None:
    """Return the first day after this one that has a message which waits to be analysed."""
    day: date | None = scalar(connection, f"SELECT min(day) FROM {_WAITING} WHERE day > ?", [after])
    return day


def first_moment(connection: Connection, day: date) -> datetime | None:
    """Return when the first message from this day on was written."""
    sql = "SELECT min(created_at) AS moment FROM messages WHERE day >= ?"
    moment: datetime | None = select(connection, sql, [day])[0]["moment"]
    return moment


def find_news(
    connection: Connection,
    arrivals: Arrivals,
    conversations: tuple[str, ...],
    starts_at: datetime | None,
) -> tuple[Period | None, int]:
    """Return the period of the news among the arrivals, if any, and how many are old history.

    A message is old history if it is more than `LATE_DAYS` older than the newest day that came
    before these arrivals. A conversation that brings such a message brings a backlog, which is
    history up to that newest day, or up to the conversation's first earlier message if it has one.
    What was written before `starts_at` is neither news nor counted.
    """
    everything = Period(arrivals=arrivals, conversation_ids=conversations)
    judged = f"""
        WITH earlier AS (
            SELECT conversation_id, min(day) AS began, max(day) AS ended FROM messages
            WHERE arrival <= {arrivals.after:d} GROUP BY conversation_id
        ), reached AS (
            SELECT max(ended) AS newest, newest - {LATE_DAYS} AS oldest_news FROM earlier
        ), judged AS (
            SELECT arrival, day, coalesce(created_at < $start::TIMESTAMP, false) AS is_before_start,
                coalesce(
                    min(day) OVER (PARTITION BY conversation_id) < oldest_news
                    AND day < greatest(oldest_news, coalesce(began, newest)),
                    false
                ) AS is_history,
                NOT (is_before_start OR is_history) AS is_news
            FROM messages LEFT JOIN earlier USING (conversation_id), reached
            WHERE {everything.messages()}
        )
    """
    start = {"start": starts_at and stored_time(starts_at)}
    [(first, last, history)] = connection.execute(
        f"""
        {judged} SELECT min(day) FILTER (is_news), max(day) FILTER (is_news),
            count(*) FILTER (is_history)
        FROM judged
        """,
        start,
    ).fetchall()
    if first is None:
        return None, history
    sql = f"{judged} SELECT arrival FROM judged WHERE NOT is_news AND day >= $first"
    excluded = frozenset(column(connection, sql, start | {"first": first}))
    return Period(first, last, replace(arrivals, excluded=excluded), conversations), history
