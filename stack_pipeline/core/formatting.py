"""Counts, durations, dates and costs in words."""

from collections.abc import Sequence
from datetime import date


def counted(number: int, noun: str) -> str:
    """Return a number with its noun, such as "1 stack" or "1,200 stacks"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    """Format a duration, such as "45 s" or "12 min"."""
    return f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.0f} min"


def full_day(day: date) -> str:
    """Format a day such as "3 Mar 2026"."""
    return f"{day.day} {day:%b} {day.year}"


def date_range(first: date | None, last: date | None) -> str:
    """Format the days from one to another, such as "21–27 Dec 2026". None is an open end."""
    if not (first and last):
        return f"since {full_day(first)}" if first else f"until {full_day(last)}" if last else ""
    if first == last:
        return full_day(last)
    if (first.year, first.month) == (last.year, last.month):
        return f"{first.day}–{full_day(last)}"
    return f"{full_day(first).removesuffix(f' {last.year}')} – {full_day(last)}"


def dollars(amount: float) -> str:
    """Format a cost to the cent."""
    return "under $0.01" if 0 < amount < 0.01 else f"${amount:,.2f}"


def first_few(names: Sequence[str], most: int, separator: str = ", ") -> str:
    more = len(names) - most
    return separator.join(names[:most]) + (f" and {more:,} more" if more > 0 else "")
