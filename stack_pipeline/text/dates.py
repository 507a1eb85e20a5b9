"""Finds the calendar dates that English chat names, such as "26 Sept" or "2026-09-26"."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, timedelta

from stack_pipeline.text.cleaning import STRUCK, without_links
from stack_pipeline.text.words import stem

MONTHS = "january|february|march|april|may|june|july|august|september|october|november|december"
WEEKDAYS = "monday|tuesday|wednesday|thursday|friday|saturday|sunday"
_NAMES = f"{MONTHS}|{WEEKDAYS}".split("|")
_MONTHS, _WEEKDAYS = ([name[:3] for name in own.split("|")] for own in (MONTHS, WEEKDAYS))
# "May" and "March" need their capital, as "3 may fail" and "2 march on" are no dates.
_MONTH = (
    r"(?P<month>Ma(?:y|rch|r)|MA(?:Y|RCH)|(?i:jan(?:uary)?|feb(?:ruary)?|apr(?:il)?|june?|july?"
    r"|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?))\b\.?"
)
_DAY = r"(?<![\w.:/$£€#])(?P<day>\d\d?)(?:st|nd|rd|th)?(?!\w|[.:,/]\d)"
_WEEKDAY = r"(?P<weekday>(?i:(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?))"
_RANGE = r"(?: ?(?:[-–]|to|and|&) ?\d\d?(?:st|nd|rd|th)?\b)?"
_YEAR = r"(?:,? (?P<year>20\d\d)\b)?"
_DATES = tuple(
    map(
        re.compile,
        (
            r"(?<![\w/.-])(?P<year>20\d\d)-(?P<month>\d\d)-(?P<day>\d\d)(?![\w/-])",
            rf"{_DAY}{_RANGE} (?:of )?{_MONTH}{_YEAR}",
            rf"\b{_MONTH} (?:the )?{_DAY}(?! ?[ap]m\b){_RANGE}{_YEAR}",
            rf"\b{_WEEKDAY},? (?:the )?(?P<day>\d\d?)(?:st|nd|rd|th)\b",
        ),
    )
)
_NUMBERED_WEEKDAY = re.compile(rf"\b{_WEEKDAY},? \d\d?\b")
_CALENDAR_STEMS = frozenset(map(stem, (*_MONTHS, *_WEEKDAYS, *_NAMES)))
_DIGIT = re.compile(r"\d")
_MOST_DAYS_BACK = 120  # A date with no year is the first such day after this long ago.
_DAYS_OF_A_WEEKDAY = range(-14, 45)  # within which "Saturday the 28th" is looked for


def is_calendar_word(word_stem: str) -> bool:
    """Return whether a stem is that of a month or a weekday."""
    return word_stem in _CALENDAR_STEMS


def first_date_at(text: str) -> tuple[int, int]:
    """Return where its first date starts and ends, with any weekday, or (0, 0) if it has none."""
    patterns = (*_DATES, _NUMBERED_WEEKDAY) if _DIGIT.search(text) else ()
    spans = sorted(found.span() for pattern in patterns if (found := pattern.search(text)))
    start, end = spans[0] if spans else (0, 0)
    return start, max([end, *(last for first, last in spans if first < end)])


def dates_named(text: str, said_on: date) -> list[date]:
    """Return the dates in the order that the text has them. A range gives its first day."""
    if not _DIGIT.search(text):
        return []
    text, found = STRUCK.sub(" ", without_links(text)), {}
    for pattern in _DATES:
        for match in pattern.finditer(text):
            found[match.start()] = next(_readings(match, said_on), None)
        text = pattern.sub(lambda match: " " * len(match[0]), text)
    return [day for _, day in sorted(found.items()) if day]


def _readings(match: re.Match[str], said_on: date) -> Iterator[date]:
    if weekday := match.groupdict().get("weekday"):
        wanted = int(match["day"]), _WEEKDAYS.index(weekday[:3].lower())
        near = (said_on + timedelta(days) for days in _DAYS_OF_A_WEEKDAY)
        yield from (day for day in near if (day.day, day.weekday()) == wanted)
        return
    name = match["month"][:3].lower()
    month = int(name) if name.isdigit() else _MONTHS.index(name) + 1
    years = [int(match["year"])] if match["year"] else range(said_on.year - 1, said_on.year + 2)
    for year in years:
        with suppress(ValueError):  # 30 February
            day = date(year, month, int(match["day"]))
            if match["year"] or (said_on - day).days <= _MOST_DAYS_BACK:
                yield day
