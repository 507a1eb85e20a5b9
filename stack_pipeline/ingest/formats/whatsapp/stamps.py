"""The time that begins each record of a WhatsApp export, in any locale."""

import re
from dataclasses import dataclass
from functools import lru_cache

from stack_pipeline.ingest.formats.whatsapp import words
from stack_pipeline.ingest.parsing.times import DateParts

MARKS = "\u200e\u200f\u061c\ufeff\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"
_GAP = rf"[\s{MARKS}]{{0,3}}"
_STAMP = re.compile(
    rf"{_GAP}(?P<opener>\[)?{_GAP}"
    rf"(?P<a>\d{{1,4}}){_GAP}(?P<in_date>[./\-年년]){_GAP}(?P<b>\d\d?){_GAP}[./\-月월]{_GAP}"
    rf"(?P<c>\d{{1,4}})[日일]?(?P<before>[^\d\[\]:]{{1,20}})"
    rf"(?P<hour>\d\d?)(?P<in_clock>[:.]|\s?h\s?)(?P<minute>\d\d)"
    rf"(?:(?:[:.]|\smin\s)(?P<second>\d\d)(?:\ss)?)?(?P<after>[^\d\[\]:,;|<\t–-]{{0,20}}?)"
    rf"(?P<closer>(?(opener)\]:?|(?:\s{_GAP}[-–]|:)))(?:\s|$)"
)
_PERIODS = {
    word: period
    for period, names in {
        "morning": words.MORNING,
        "afternoon": words.AFTERNOON,
        "noon": words.NOON,
        "night": words.NIGHT,
        "": words.BESIDE_A_CLOCK,
    }.items()
    for word in names.split()
}
_FIRST_HOUR = {"morning": 0, "afternoon": 12, "noon": 10, "night": 18}  # of the twelve it covers


@dataclass(frozen=True, slots=True)
class Stamp:
    date: DateParts
    clock: tuple[int, int, int]
    unknown_word: str  # beside the clock, where it may mean a half of the day
    is_ios: bool
    spelling: tuple[object, ...]  # the same for every record of one export
    end: int


def read_stamp(line: str) -> Stamp | None:
    if not (match := _STAMP.match(line)):
        return None
    period, unknown = _period(match["before"], match["after"])
    hour = int(match["hour"])
    if period and hour <= 12:
        first = _FIRST_HOUR[period]
        hour = (first + (hour - first) % 12) % 24
    return Stamp(
        date=(int(match["a"]), int(match["b"]), int(match["c"])),
        clock=(hour, int(match["minute"]), int(match["second"] or 0)),
        unknown_word=unknown,
        is_ios=match["closer"][-1] in "]:",
        spelling=(
            *match.group("opener", "in_date", "in_clock"),
            *("," in match["before"], len(match["c"]) > 2, bool(match["second"]), bool(period)),
        ),
        end=match.end(),
    )


@lru_cache(maxsize=256)
def _period(*around_clock: str) -> tuple[str, str]:
    """The part of the day, and any word that is not known."""
    found = [re.sub(rf"[\s{MARKS}.,،\"״-]", "", text).lower() for text in around_clock]
    period = next(filter(None, map(_PERIODS.get, found)), "")
    return period, "" if period else next((w for w in found if w and w not in _PERIODS), "")
