"""Parses the time that begins each record of a WhatsApp export, in any locale."""

import re
from dataclasses import dataclass
from functools import lru_cache

from stack_pipeline.ingest.formats.whatsapp import words
from stack_pipeline.ingest.parsing.spelled_dates import PERIOD_OF, hour_of_day
from stack_pipeline.ingest.parsing.times import DateParts

MARKS = "\u200e\u200f\u061c\ufeff\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"
_GAP = rf"[\s{MARKS}]{{0,3}}"
_ERAS = {"R": 2018, "令和": 2018, "H": 1988, "平成": 1988}  # the year before each began
_ERA = "|".join(_ERAS)
_DATE = (
    rf"(?P<era_a>{_ERA})?(?P<a>\d{{1,4}}){_GAP}(?P<in_date>[./\-年년]){_GAP}(?P<b>\d\d?){_GAP}"
    rf"[./\-月월]{_GAP}(?P<era_c>{_ERA})?(?P<c>\d{{1,4}})[日일]?"
)
_CLOCK = (
    r"(?P<hour>\d\d?)(?P<in_clock>[:.]|\s?h\s?)(?P<minute>\d\d)"
    r"(?:(?:[:.]|\smin\s)(?P<second>\d\d)(?:\ss)?)?"
)
_STAMPS = [
    re.compile(
        rf"{_GAP}(?P<opener>\[)?{_GAP}{one}(?P<before>[^\d\[\]:]{{1,20}}?){other}"
        rf"(?P<after>[^\d\[\]:,;|<\t–-]{{0,20}}?)"
        rf"(?P<closer>(?(opener)\]:?|(?:\s{_GAP}[-–]|:)))(?:\s|$)"
    )
    for one, other in ((_DATE, _CLOCK), (_CLOCK, _DATE))
]
_PERIODS = PERIOD_OF | dict.fromkeys(words.BESIDE_A_CLOCK.split(), "")


@dataclass(frozen=True, slots=True)
class Stamp:
    date: DateParts
    clock: tuple[int, int, int]
    unknown_word: str  # beside the clock, where it may mean a half of the day
    is_ios: bool
    spelling: tuple[object, ...]  # the same for every record of one export
    end: int


def read_stamp(line: str) -> Stamp | None:
    if not (match := _STAMPS[0].match(line) or _STAMPS[1].match(line)):
        return None
    period, unknown = _period(match["before"], match["after"])
    first = int(match["a"]) + _ERAS.get(match["era_a"], 0)
    last = int(match["c"]) + _ERAS.get(match["era_c"], 0)
    if last < 100 and "BE" in match["before"]:  # a year of the Buddhist era, cut to two digits
        last += 2500
    hour = hour_of_day(int(match["hour"]), period)
    return Stamp(
        date=(first, int(match["b"]), last),
        clock=(hour, int(match["minute"]), int(match["second"] or 0)),
        unknown_word=unknown,
        is_ios=match["closer"][-1] in "]:",
        spelling=(
            match.start("hour") < match.start("a"),
            *match.group("opener", "in_date", "in_clock"),
            *("," in match["before"], len(match["c"]) > 2, bool(match["second"]), bool(period)),
        ),
        end=match.end(),
    )


@lru_cache(maxsize=256)
def _period(*around_clock: str) -> tuple[str, str]:
    """Return the part of the day, and any unknown word beside the clock."""
    found = [re.sub(rf"[\s{MARKS}.,،\"״-]", "", text).lower() for text in around_clock]
    period = next(filter(None, map(_PERIODS.get, found)), "")
    return period, "" if period else next((w for w in found if w and w not in _PERIODS), "")
