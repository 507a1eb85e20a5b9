"""Finds the dates that a passage sets: those of events and deadlines that are still to come."""

import re
from datetime import date
from typing import NamedTuple

from stack_pipeline.analysis.digest.bursts import CALLED_OFF
from stack_pipeline.analysis.digest.ranking import ADVERT
from stack_pipeline.analysis.digest.threads import Turn
from stack_pipeline.text.dates import dates_named
from stack_pipeline.text.parsing import parse

# A date with no year is read as a coming one, so the tense must say where it is not.
_PAST = re.compile(r"\b(?:was|were|had|since|ago|last (?:year|time)|back (?:in|on))\b", re.I)


class Upcoming(NamedTuple):
    day: date
    sentence: str
    is_only_date: bool  # of that sentence


def upcoming_dates(turn: Turn, passage: str, as_of: date) -> list[Upcoming]:
    """Return the dates from `as_of` on that this passage of a message states."""
    if ADVERT.search(passage):
        return []
    return [
        Upcoming(day, sentence.text, len(days) == 1)
        for sentence in parse(passage).sentences
        if not (
            sentence.is_question or _PAST.search(sentence.text) or CALLED_OFF.search(sentence.text)
        )
        for days in [dates_named(sentence.text, turn.day)]
        for day in days
        if day > turn.day and day >= as_of
    ]
