"""Finds the period that a question names, such as "last week" or "since March"."""

import re
from calendar import monthrange
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta

from dateutil.relativedelta import relativedelta

from stack_pipeline.core.errors import InputError
from stack_pipeline.core.formatting import date_range
from stack_pipeline.services.digest.period import parse_days
from stack_pipeline.services.finding.filters import Filters
from stack_pipeline.store.queries import channels
from stack_pipeline.store.workspace import Workspace
from stack_pipeline.text.dates import MONTHS

Days = tuple[date, date]

_MONTH_NUMBERS = {name[:3]: number for number, name in enumerate(MONTHS.split("|"), 1)}
_COUNTS = "one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_UNITS = {
    "day": relativedelta(days=1),
    "week": relativedelta(weeks=1),
    "month": relativedelta(months=1),
    "year": relativedelta(years=1),
}
_MONTH = rf"(?P<month>{MONTHS}|sept|{'|'.join(_MONTH_NUMBERS)})\b(?!['’-])"
_DAY = r"(?:the )?(?P<day>\d\d?)(?:st|nd|rd|th)?\b(?![.:/]\d)"
_YEAR = r"(?P<year>(?:19|20)\d\d)\b(?![.:/-]\d)"
_OF_YEAR = rf"(?:,? (?:of )?(?:{_YEAR}|(?P<which>this|last) year\b))?"
_PREPOSITION = (
    r"(?P<preposition>in|during|throughout|within|over|on|for|from|of|between"
    r"|since|before|after|until|till)"
)
# The fuller forms come first, as the first that fits at a place is taken.
_PHRASES = [
    re.compile(rf"(?<![\w#@/.-])(?:{_PREPOSITION} )?{phrase}", re.IGNORECASE)
    for phrase in (
        r"(?P<named>today|yesterday|(?<!the )(?:this|last) (?:week|month|year))\b(?:['’]s)?",
        rf"(?:the )?(?:past|last) (?:(?P<count>\d{{1,4}}|{'|'.join(_COUNTS)}) )?"
        rf"(?P<unit>{'|'.join(_UNITS)})s?\b(?! (?:of|in)\b)",
        r"(?P<year>(?:19|20)\d\d)-(?P<month>\d\d)(?:-(?P<day>\d\d))?(?![\w-])",
        rf"{_DAY} (?:of )?{_MONTH}{_OF_YEAR}",
        rf"{_MONTH} {_DAY}{_OF_YEAR}",
        rf"(?:(?P<recent>this|last) )?{_MONTH}{_OF_YEAR}",
        rf"{_YEAR}(?! ?(?:ms|[kmg]b|px|bytes|seconds|words|lines|messages)\b)",
    )
]
# After the others, April may be a person and 2024 a number.
_OF_TIME = {"in", "during", "throughout", "since", "before", "after", "until", "till"}
# What follows "in may" where it is a month, unlike in "whoever logs in may post".
_AFTER_PERIOD = re.compile(r"\W*$|[,;:?!.]| (?:about|and|at|for|in|on|regarding|to|when|with)\b")
_JOINT = re.compile(r" (?:and|to|until|till|through) | ?– ?", re.IGNORECASE)


@dataclass(frozen=True)
class NamedPeriod:
    since: date | None  # Both ends are included, and None leaves one open, as in `Filters`.
    until: date | None
    span: tuple[int, int]  # of the phrase in the question, with its preposition

    @property
    def label(self) -> str:
        """Such as "21–27 Dec 2026" or "since 1 Mar 2026"."""
        return date_range(self.since, self.until)


def named_period(question: str, today: date, latest_day: date) -> NamedPeriod | None:
    """Return the first period that an English question names, if it names one.

    "Last week" is what `--since last-week --until last-week` is, and "the past week" is `7d`. A
    month or a day with no year is its latest that begins by `latest_day`, the archive's last day.
    """
    question = re.sub(r"\s", " ", question)
    phrases = list(_phrases(question, today, latest_day))
    for found, (first, last) in phrases:
        preposition = (found["preposition"] or "").lower()
        if preposition in ("between", "from") and (joint := _JOINT.match(question, found.end())):
            for end, (_, until) in phrases:
                if end.start() in (joint.end(), found.end() + 1):
                    # In "from November to February", the November is the one before that February.
                    since = (_days(found, today, until) or (first, last))[0]
                    return NamedPeriod(since, until, (found.start(), end.end()))
        if _is_period(found, preposition):
            ends: dict[str, tuple[date | None, date | None]] = {
                "since": (first, None),
                "after": (last + timedelta(days=1), None),
                "before": (None, first - timedelta(days=1)),
                "until": (None, last),
                "till": (None, last),
            }
            return NamedPeriod(*ends.get(preposition, (first, last)), found.span())
    return None


def narrow_to_period(workspace: Workspace, question: str, filters: Filters) -> tuple[str, Filters]:
    """Return the question without the period that it names, and the filters within that period."""
    today = datetime.now(workspace.settings.zone).date()
    with workspace.database.read() as connection:
        latest = min(channels.latest_day(connection) or today, filters.until or date.max)
    if not (named := named_period(question, today, latest)):
        return question, filters
    since = max(filter(None, (filters.since, named.since)), default=None)
    until = min(filter(None, (filters.until, named.until)), default=None)
    if since and until and since > until:
        raise InputError(f"the question is about {named.label}, which is outside the dates given")
    start, end = named.span
    return f"{question[:start]} {question[end:]}", replace(filters, since=since, until=until)


def _phrases(question: str, today: date, latest_day: date) -> Iterator[tuple[re.Match[str], Days]]:
    """Yield the phrases that can be read as days, in order and apart."""
    matches = (found for pattern in _PHRASES for found in pattern.finditer(question))
    end = 0
    for found in sorted(matches, key=re.Match.start):
        if found.start() >= end:
            end = found.end()
            if days := _days(found, today, latest_day):
                yield found, days


def _is_period(found: re.Match[str], preposition: str) -> bool:
    """Return whether the phrase says when, and is no verb, name or number."""
    parts = found.groupdict()
    if parts.get("named") or parts.get("unit") or parts.get("which"):
        return True
    stands_alone = bool(_AFTER_PERIOD.match(found.string, found.end()))
    if parts.get("month") and parts.get("year"):  # "The 3 March 2025 build" is a subject.
        return bool(preposition) or stands_alone or not parts.get("day")
    if parts.get("month") == "may" and not stands_alone:
        return False
    is_on_day = preposition == "on" and parts.get("day")
    return preposition in _OF_TIME or bool(is_on_day or parts.get("recent"))


def _days(found: re.Match[str], today: date, latest_day: date) -> Days | None:
    """Return a phrase's first and last day, or None if there is no such day as yet."""
    parts = {name: text.lower() for name, text in found.groupdict().items() if text}
    if "named" in parts:
        return parse_days(parts["named"], today)
    if "unit" in parts:
        count = parts.get("count", "1")
        back = _UNITS[parts["unit"]] * (int(count) if count.isdigit() else _COUNTS.index(count) + 1)
        with suppress(ValueError, OverflowError):
            return (today - back, today) if back else None
        return None
    year = (
        today.year - (parts["which"] == "last") if "which" in parts else int(parts.get("year", 0))
    )
    if year > today.year:
        return None
    if "month" not in parts:
        return date(year, 1, 1), date(year, 12, 31)
    month = _MONTH_NUMBERS.get(parts["month"][:3]) or int(parts["month"])
    if parts.get("recent") == "last":
        latest_day = min(latest_day, today - timedelta(days=today.day))
    for own in [year] if year else range(latest_day.year, latest_day.year - 9, -1):
        with suppress(ValueError):  # 29 February is in an earlier year, and the 30th in none.
            first = date(own, month, int(parts.get("day", 1)))
            if year or first <= latest_day:
                last = first if "day" in parts else first.replace(day=monthrange(own, month)[1])
                return first, last
    return None
