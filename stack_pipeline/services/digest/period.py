"""From `--since` to the messages that a digest covers."""

import math
import re
from datetime import date, timedelta

from stack_pipeline.core.errors import InputError
from stack_pipeline.core.text import counted
from stack_pipeline.store.archive.arrivals import Arrivals
from stack_pipeline.store.db.database import Connection
from stack_pipeline.store.queries import digest as store
from stack_pipeline.store.queries.digest import Period

# With no period to go by, take the latest days until they hold enough to read.
_ENOUGH_MESSAGES = 200
_MOST_DAYS = 7
_SPAN = re.compile(r"([0-9]{1,5}) ?(h|hours?|d|days?|w|weeks?)")
_HOURS = {"h": 1, "d": 24, "w": 168}


def choose_period(
    connection: Connection, since: str | None, today: date, unread: Arrivals | None, waiting: int
) -> tuple[Period | None, str]:
    """The period, if there is anything to show, and what the reader should know about it.

    `unread` is None for a reader with no mark. While messages are `waiting`, a note never says
    that there are none.
    """
    since = since.strip().lower() if since is not None else None
    first = None if since in (None, "last") else first_day(since or "", today)
    days = store.latest_days(connection, _MOST_DAYS)
    if not days:
        note = "Nothing has been analysed yet."
        return None, note if waiting else f"{note} Start with `stacks run PATH`."
    last = days[0][0]
    if since == "last" and unread:
        period = store.period_of(connection, unread)
        note = "Nothing is new since you last read. For the latest days: `stacks digest`."
        return period, "" if period or waiting else note
    if first and first <= last:
        return Period(first, last), ""
    note = f"These are the latest days that {'are analysed' if waiting else 'have messages'}."
    if first and not waiting:
        note = f"There is nothing since {first.isoformat()}. {note}"
    elif since == "last":
        note = f"Nothing was marked as read before. {note}"
    return Period(_start_of_latest(days), last), note


def waiting_note(waiting: int) -> str:
    verb = "is" if waiting == 1 else "are"
    return f"{counted(waiting, 'message')} {verb} still waiting to be analysed." if waiting else ""


def first_day(since: str, today: date) -> date:
    """The day that `today`, `yesterday`, a span such as `7d`, or a date stands for."""
    if since in ("today", "yesterday"):
        return today - timedelta(days=since == "yesterday")
    if span := _SPAN.fullmatch(since):
        days = math.ceil(int(span[1]) * _HOURS[span[2][0]] / 24)
        return date.fromordinal(max(1, today.toordinal() - days))
    try:
        return date.fromisoformat(since)
    except ValueError:
        raise InputError(
            f"cannot read {since[:40]!r} as a time to start from; "
            "use today, yesterday, a span such as 7d or 2w, a date such as 2026-03-02, or last"
        ) from None


def _start_of_latest(days: list[tuple[date, int]]) -> date:
    total = 0
    for day, count in days:
        total += count
        if total >= _ENOUGH_MESSAGES:
            return day
    return days[-1][0]
