"""Turns `--since` and `--until` into the period that a digest covers."""

import math
import re
from calendar import monthrange
from collections.abc import Sequence
from dataclasses import replace
from datetime import date, timedelta

from stack_pipeline.core.errors import InputError
from stack_pipeline.core.formatting import counted
from stack_pipeline.services.names import Person, find_conversations
from stack_pipeline.store.archive.arrivals import OWNER, Arrivals, read_mark
from stack_pipeline.store.db.database import Connection
from stack_pipeline.store.queries import digest as store
from stack_pipeline.store.queries.period import Period

UNREAD = "last"
# With no period to go by, take the latest days until they hold enough to read.
_ENOUGH_MESSAGES = 200
_MOST_DAYS = 7
_SPAN = re.compile(r"([0-9]{1,5}) ?(h|hours?|d|days?|w|weeks?)")
_HOURS = {"h": 1, "d": 24, "w": 168}
_CALENDAR = re.compile(r"(this|last)[ -](week|month|year)")
_LONG_YEAR = re.compile(r"[0-9]{5,6}-[0-9]{2}-[0-9]{2}")
_MONTH = re.compile(r"[0-9]{4}-[0-9]{2}")


def is_unread(since: str | None) -> bool:
    return (since or "").strip().lower() == UNREAD


def mark_owner(connection: Connection, person: Person | None) -> str:
    """Return whose read mark applies: the person's once they have one, or else the owner's."""
    has_own = person and read_mark(connection, person.name.lower()) is not None
    return person.name.lower() if person and has_own else OWNER


def parse_period(
    connection: Connection,
    since: str | None,
    until: str | None,
    conversations: Sequence[str],
    today: date,
) -> Period:
    """Return the period between two typed times. A missing end, or `last`, leaves that end open."""
    first = date.min if since is None or is_unread(since) else first_day(since, today)
    last = date.max if until is None else last_day(until, today)
    if first > last:
        raise InputError(f"the period ends ({last}) before it begins ({first})")
    return Period(first, last, None, find_conversations(connection, conversations))


def choose_period(
    connection: Connection, asked: Period, since: str | None, unread: Arrivals | None, waiting: int
) -> tuple[Period | None, str]:
    """Return the period to show, or None if it is empty, and a note for the reader.

    `unread` is None for a reader with no mark. While messages are `waiting`, a note never says that
    there are none.
    """
    if not store.latest_days(connection, Period(), 1):
        note = "Nothing has been analysed yet."
        return None, note if waiting else f"{note} Start with `stacks run PATH`."
    if is_unread(since) and unread:
        span = store.span_of_arrivals(connection, unread)
        period = span and replace(
            asked, first=span[0], last=min(span[1], asked.last), arrivals=unread
        )
        if period and store.latest_days(connection, period, 1):
            return period, ""
        note = "Nothing is new since you last read. For the latest days: `stacks digest`."
        return None, "" if waiting else note
    has_start = since is not None and not is_unread(since)
    if has_start and (days := store.latest_days(connection, asked, 1)):
        return replace(asked, last=days[0][0]), ""
    days = store.latest_days(connection, replace(asked, first=date.min), _MOST_DAYS)
    if not days or (has_start and asked.last < date.max):
        return None, f"There are no {'analysed ' if waiting else ''}messages in this period."
    note = f"These are the latest days that {'are analysed' if waiting else 'have messages'}."
    if has_start and not waiting:
        note = f"There is nothing since {asked.first.isoformat()}. {note}"
    elif is_unread(since):
        note = f"Nothing was marked as read before. {note}"
    return replace(asked, first=_start_of_latest(days), last=days[0][0]), note


def waiting_note(waiting: int) -> str:
    verb = "is" if waiting == 1 else "are"
    return f"{counted(waiting, 'message')} {verb} still waiting to be analysed." if waiting else ""


def first_day(when: str, today: date) -> date:
    """Return the day on which a date, a month, `yesterday`, `last-week` or the like begins."""
    return parse_days(when, today)[0]


def last_day(when: str, today: date) -> date:
    """Return the day on which it ends. A span such as 7d is the one day that lies so far back."""
    return parse_days(when, today)[1]


def parse_days(when: str, today: date) -> tuple[date, date]:
    """Return the first and the last day of a typed time."""
    when = when.strip().lower()
    if when in ("today", "yesterday"):
        day = today - timedelta(days=when == "yesterday")
        return day, day
    if span := _SPAN.fullmatch(when):
        back = math.ceil(int(span[1]) * _HOURS[span[2][0]] / 24)
        day = date.fromordinal(max(1, today.toordinal() - back))
        return day, day
    if named := _CALENDAR.fullmatch(when):
        is_last = named[1] == "last"
        if named[2] == "year":
            return date(today.year - is_last, 1, 1), date(today.year - is_last, 12, 31)
        if named[2] == "month":
            return _month(today - timedelta(days=today.day * is_last))
        return week_of(today - timedelta(weeks=is_last))
    if _LONG_YEAR.fullmatch(when):  # A browser's date field lets one through.
        raise InputError(f"“{when}” is not a date, as a year has four digits")
    try:
        if _MONTH.fullmatch(when):
            return _month(date.fromisoformat(f"{when}-01"))
        return date.fromisoformat(when), date.fromisoformat(when)
    except ValueError:
        raise InputError(
            f"cannot read {when[:40]!r} as a time; use today, yesterday, last-week, last-month, "
            "a span such as 7d or 2w, a date such as 2026-03-02, or a month such as 2026-03"
        ) from None


def week_of(day: date) -> tuple[date, date]:
    """Return the Monday and the Sunday of a day's week."""
    monday = day - timedelta(days=day.weekday())
    return monday, monday + min(timedelta(days=6), date.max - monday)


def _month(day: date) -> tuple[date, date]:
    return day.replace(day=1), day.replace(day=monthrange(day.year, day.month)[1])


def _start_of_latest(days: list[tuple[date, int]]) -> date:
    total = 0
    for day, count in days:
        total += count
        if total >= _ENOUGH_MESSAGES:
            return day
    return days[-1][0]
