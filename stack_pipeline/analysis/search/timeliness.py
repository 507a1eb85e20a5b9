"""Whether a question is about the present, and whether a message still is."""

import math
import re
from datetime import date, timedelta

from stack_pipeline.text.dates import WEEKDAYS, dates_named

# These are set, not fitted: the labelled chats are too short to hold such cases.
_AGE_PENALTY = 0.3  # in log odds, for each doubling of the age
_AGE_PENALTY_FOR_THE_PRESENT = 2.0
_AGE_UNIT = timedelta(days=60)
_ON_THE_PRESENT = re.compile(
    r"\b(?:when(?:['’]?s| is| are| do| does| will)|next|now|current\w*|latest|still|upcoming)\b",
    re.I,
)
_ON_THE_NEXT_TIME = re.compile(
    r"\b(?:when|where|(?:what|which) (?:time|day|date))\b(?!.*\b(?:was|were|did)\b)"
    r".*(?:\b(?:the|our|my|their|['’]s) (?:next|upcoming) \w|\bnext(?: meet\w*)?\W*$)",
    re.I,
)
_REPEATS = re.compile(
    rf"\b(?:every|each|daily|(?:bi-?)?weekly|fortnightly|monthly|(?:{WEEKDAYS})s)\b", re.I
)
# For how many days a time that is told without a date lies ahead. The first that fits counts.
_AHEAD_FOR = {
    r"\bnext (?:month|quarter|year)\b|\bin \w+ months\b": 366,
    rf"\b(?:next|in \w+) weeks?\b|\bnext (?:{WEEKDAYS})\b": 28,
    rf"\b(?:{WEEKDAYS}|this week(?:end)?|in \w+ days)\b": 7,
    r"\btomorrow\b": 1,
    r"\b(?:today|tonight|now|shortly|in ~?\w+ ?(?:hours?|hrs?|h|min(?:ute)?s?))\b": 0,
    "": 90,
}


def age_penalty(question: str, age: timedelta) -> float:
    """Return the log odds that an answer loses for being so much older than a close rival."""
    rate = _AGE_PENALTY_FOR_THE_PRESENT if _ON_THE_PRESENT.search(question) else _AGE_PENALTY
    return rate * math.log2(1 + max(age / _AGE_UNIT, 0))


def asks_for_the_next_time(question: str) -> bool:
    return bool(_ON_THE_NEXT_TIME.search(question))


def has_passed(text: str, said_on: date, today: date) -> bool:
    """Return whether the time that a message announces is before `today`."""
    if _REPEATS.search(text):
        return False
    if named := dates_named(text, said_on):
        return max(named) < today
    ahead = next(days for cue, days in _AHEAD_FOR.items() if re.search(cue, text, re.I))
    return (today - said_on).days > ahead
