"""Finds the period that a question names, such as "last week" or "since March"."""

import re
from calendar import monthrange
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import NamedTuple

from dateutil.relativedelta import relativedelta

from stack_pipeline.analysis.search.questions import subject_words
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
# The fuller forms come first, as the first that fits at a place is taken. They match
# as ASCII, or "ſept" would pass for "sept" and then name no month.
_PHRASES = [
    re.compile(rf"(?<![\w#@/.-])(?ai:(?:{_PREPOSITION} )?{phrase})(?!\w)")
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
_CHANGE = re.compile(
    r"\b(?:(?:mov|chang|rais|reduc|(?:in|de)creas|postpon|reschedul|(?:up|down)grad|updat)"
    r"(?:e[ds]?|ing)|(?:push|shift|switch|lower|bump|delay|extend|shorten|pull)(?:e?s|ed|ing)?"
    r"|(?:cut|drop|slip|defer|bring)(?:s|[ptr]?(?:ed|ing))?|brought)\b",
    re.IGNORECASE,
)
_PAST = re.compile(r"\b(?:did|was|were|happened)\b", re.IGNORECASE)
_DAYS_BEFORE = 183
# Words that ask for what was said, and so are no subject.
_ACCOUNT = re.compile(
    r"\b(?:miss(?:ed)?|news?|digest|recap|summar\w+|list|show|open|unanswered|questions|actions"
    r"|tasks|messages|written|posted)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class NamedPeriod:
    since: date | None  # Both ends are included, and None leaves one open, as in `Filters`.
    until: date | None
    span: tuple[int, int]  # of the phrase in the question, with its preposition

    @property
    def label(self) -> str:
        """Such as "21–27 Dec 2026" or "since 1 Mar 2026"."""
        return date_range(self.since, self.until)


class Narrowed(NamedTuple):
    question: str  # without its period
    filters: Filters
    dates: str = ""  # of those filters, if the question names a period


def named_period(question: str, today: date, archive: Days) -> NamedPeriod | None:
    """Return the first period that an English question names, if it names one.

    "Last week" is what `--since last-week --until last-week` is, and "the past week" is `7d`. A
    month or a day with no year is its latest that begins by the last of the `archive`'s days. If
    that ends before the first, the coming one is meant, which is no period.
    """
    question = re.sub(r"\s", " ", question)
    phrases = dict(_phrases(question, today, archive[1]))
    read_to = 0
    for found, (first, last) in phrases.items():
        if found.start() < read_to or _is_changed_value(found):
            continue
        preposition = _preposition(found)
        if end := _other_end(found, phrases):
            if days := _range(found, end, today, archive):
                return NamedPeriod(*days, (found.start(), end.end()))
            read_to = end.end()
        elif _is_period(found) and (
            preposition == "since" or _can_mean(found, (first, last), archive)
        ):
            ends: dict[str, tuple[date | None, date | None]] = {
                "since": (first, None),
                "after": (last + timedelta(days=1), None),
                "before": (None, first - timedelta(days=1)),
                "until": (None, last),
                "till": (None, last),
            }
            return NamedPeriod(*ends.get(preposition, (first, last)), found.span())
    return None


def narrow_to_period(workspace: Workspace, question: str, filters: Filters) -> Narrowed:
    """Return the question without the period that it names, and the filters within that period.

    Raises `InputError` if the filters leave no day of it.
    """
    today = datetime.now(workspace.settings.zone).date()
    with workspace.database.read() as connection:
        earliest = channels.earliest_day(connection) or date.min
        latest = min(channels.latest_day(connection) or today, filters.until or date.max)
    if not (named := named_period(question, today, (earliest, latest))):
        return Narrowed(question, filters)
    within = filters.within(named.since, named.until)
    if within.since and within.until and within.since > within.until:
        raise InputError(f"the question is about {named.label}, which is outside the dates given")
    start, end = named.span
    bare = f"{question[:start]} {question[end:]}"
    return Narrowed(bare, within, date_range(within.since, within.until))


def _phrases(question: str, today: date, latest_day: date) -> Iterator[tuple[re.Match[str], Days]]:
    """Yield the phrases that can be read as days, in order and apart."""
    matches = (found for pattern in _PHRASES for found in pattern.finditer(question))
    end = 0
    for found in sorted(matches, key=re.Match.start):
        if found.start() >= end:
            end = found.end()
            if days := _days(found, today, latest_day):
                yield found, days


def _preposition(found: re.Match[str]) -> str:
    return (found["preposition"] or "").lower()


def _is_changed_value(found: re.Match[str]) -> bool:
    """Return whether the phrase is what something was moved from or to, and not when."""
    before = found.string[: found.start()].lower()
    is_old = _preposition(found) == "from" and _JOINT.match(found.string, found.end())
    is_new = not _preposition(found) and before.endswith(" to ")
    return bool((is_old or is_new) and _CHANGE.search(before))


def _other_end(found: re.Match[str], phrases: Iterable[re.Match[str]]) -> re.Match[str] | None:
    """Return the phrase that ends the range which this one begins, if it begins one."""
    joint = _JOINT.match(found.string, found.end())
    if not joint or _preposition(found) not in ("between", "from"):
        return None
    return next((one for one in phrases if one.start() in (joint.end(), found.end() + 1)), None)


def _range(start: re.Match[str], end: re.Match[str], today: date, archive: Days) -> Days | None:
    """Return the days of "between … and …" or "from … to …", or None if it is no period."""
    earliest, latest = archive

    def reading(found: re.Match[str], *limits: date) -> Days | None:
        """Of the phrase's days by each limit, the first that do not end before the archive."""
        options = [days for limit in limits if (days := _days(found, today, limit))]
        return min(options, key=lambda days: days[1] < earliest, default=None)

    # An end may be yet to come. In "from November to February", November precedes that February.
    closing = reading(end, latest, latest + _UNITS["year"])
    opening = closing and reading(start, closing[1] + relativedelta(day=31), latest)
    if not (opening and closing) or (_preposition(start) == "from" and opening[0] > closing[1]):
        return None
    days = min(opening[0], closing[0]), max(opening[1], closing[1])
    return days if _can_mean(start, days, archive) or _can_mean(end, days, archive) else None


def _can_mean(found: re.Match[str], days: Days, archive: Days) -> bool:
    """Return whether the phrase can mean these days.

    A bare year or month must meet the archive, or the half year before it in the past tense.
    """
    parts = {name for name, text in found.groupdict().items() if text}
    is_bare = parts - {"preposition", "day"} in ({"year"}, {"month"})
    reach = _DAYS_BEFORE if _PAST.search(found.string) else 0
    return not is_bare or (days[0] <= archive[1] and (archive[0] - days[1]).days <= reach)


def _is_period(found: re.Match[str]) -> bool:
    """Return whether the phrase says when, and is no verb, name, number or part of the subject."""
    parts, preposition = found.groupdict(), _preposition(found)
    rest = f"{found.string[: found.start()]} {found.string[found.end() :]}"
    is_end_date = preposition in ("until", "till") and (parts.get("month") or parts.get("year"))
    if is_end_date and subject_words(_ACCOUNT.sub(" ", rest)):  # "Why is it parked until May?"
        return False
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
