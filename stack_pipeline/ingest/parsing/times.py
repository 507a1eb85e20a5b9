"""Parses times as files spell them, and infers the order of day and month."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, tzinfo
from itertools import pairwise

from dateutil import parser

from stack_pipeline.core.errors import AmbiguousDatesError

DATE_ORDERS = ("dmy", "mdy", "ymd")
DateParts = tuple[int, int, int]

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)
_SPREADSHEET_DAYS = (30_000, 70_000)  # 1982 to 2091; as epoch seconds, the first day of 1970
_NUMBER = re.compile(r"-?\d{1,19}(?:[.,]\d+)?")
_COMPACT = re.compile(r"(?:19|20)\d{6}(?:\d{6})?")
_NUMERIC_DATE = re.compile(
    r"(?:[^\W\d]+\.?,? |(?P<clock>\d\d?:[\d:]+(?: ?[AaPp][Mm])?),? )?"  # a weekday or a time first
    r"(?P<a>\d{1,4})[./-] ?(?P<b>\d\d?)[./-] ?(?P<c>\d{4}|\d\d?)(?![\d:])\.?,?"
)
_DOTTED_CLOCK = re.compile(r"^(\d+)\.(\d+)(?:\.(\d+))?")
_NAMED_OFFSET = re.compile(r"(?:GMT|UTC) ?([+-]\d[\d:]*)(?: \(.*\))?$|([+-]\d{4}) [A-Z]{3,5}$")
# Not CST, IST or BST, which mean different zones in different countries.
_ZONES = {"CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9, "KST": 9}
_ZONES |= {"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_LONGEST = 100
_HOUR = timedelta(hours=1)


def parse_time(value: object, date_order: Callable[[], str] = lambda: "ymd") -> datetime | None:
    """Parse a time, or return None. `date_order` is called only if the order matters.

    The result has a zone only if the value states one.
    """
    try:
        if isinstance(value, str):
            return _from_text(value.strip(), date_order) if len(value) < _LONGEST else None
        if isinstance(value, int | float) and not isinstance(value, bool):
            return _from_number(value)
    except (ValueError, ArithmeticError):
        return None
    return value if isinstance(value, datetime) else None


def in_utc(moment: datetime, zone: tzinfo) -> datetime:
    return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(UTC)


class WallClock:
    """Follows a log's times, to tell the two passes of the hour that repeats each autumn."""

    def __init__(self) -> None:
        self._last: datetime | None = None
        self._set_back_to: datetime | None = None

    def read(self, moment: datetime) -> datetime:
        if self._last and timedelta(minutes=5) < self._last - moment <= _HOUR:
            self._set_back_to = moment
        self._last = moment
        is_repeated = self._set_back_to and abs(moment - self._set_back_to) < _HOUR
        return moment.replace(fold=1) if is_repeated else moment


def date_parts(value: object) -> DateParts | None:
    """Return the three numbers of the date in a time such as 03/04/2024 10:00, or None."""
    match = _NUMERIC_DATE.match(value.strip()) if isinstance(value, str) else None
    return (int(match["a"]), int(match["b"]), int(match["c"])) if match else None


def read_date(parts: DateParts, order: str) -> date | None:
    """Return the date that three numbers mean in this order, or None if there is none."""
    order = "ymd" if parts[0] > 31 else order
    year, month, day = (parts[order.index(letter)] for letter in "ymd")
    if year < 100:
        year += 2000 if year < 70 else 1900
    elif year > 2400:  # Thai phones count years of the Buddhist era.
        year -= 543
    try:
        return date(year, month, day)
    except ValueError:
        return None


def infer_date_order(
    dates: Iterable[DateParts], source: object, chosen: str | None, in_sequence: bool
) -> str:
    """Return the order that fits all of a file's dates. Raise if `chosen` cannot break a tie."""
    distinct = list(dict.fromkeys(parts for parts in dates if parts[0] <= 31))
    readings = {order: [read_date(parts, order) for parts in distinct] for order in DATE_ORDERS}
    faults = {order: days.count(None) for order, days in readings.items()}
    if chosen and faults[chosen] == min(faults.values()):
        return chosen
    if in_sequence and not faults["ymd"] and _only_years_first_are_close(readings):
        return "ymd"
    if faults["dmy"] != faults["mdy"]:
        best, other = sorted(("dmy", "mdy"), key=faults.__getitem__)
        contrary = any(
            b is None and o for b, o in zip(readings[best], readings[other], strict=True)
        )
        if not contrary:
            return best
    elif readings["dmy"] == readings["mdy"]:
        return "dmy"
    elif in_sequence and not faults["dmy"]:
        forward = [order for order in ("dmy", "mdy") if _moves_forward(readings[order])]
        if len(forward) == 1:
            return forward[0]
    example = next((parts for parts in distinct if parts[0] != parts[1]), distinct[0])
    raise AmbiguousDatesError(str(source), example)


def _only_years_first_are_close(readings: dict[str, list[date | None]]) -> bool:
    """Check for dates such as 24/03/14 and 24/03/15, which other orders put years apart."""
    spans = {
        order: max(known) - min(known)
        for order, days in readings.items()
        if len(known := list(filter(None, days))) > 2
    }
    own = spans.pop("ymd", None)
    is_closest = own is not None and all(own * 10 < span for span in spans.values())
    return is_closest and _moves_forward(readings["ymd"])


def _moves_forward(days: list[date | None]) -> bool:
    return all(earlier <= later for earlier, later in pairwise(filter(None, days)))


def _from_number(number: float) -> datetime:
    if _SPREADSHEET_DAYS[0] < number < _SPREADSHEET_DAYS[1]:
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86_400))
    for per_second in (1, 10**3, 10**6):
        if abs(number) < 10**11 * per_second:
            return _EPOCH + timedelta(microseconds=number * (10**6 // per_second))
    return _EPOCH + timedelta(microseconds=number // 1000)


def _from_text(text: str, date_order: Callable[[], str]) -> datetime | None:
    if _NUMBER.fullmatch(text):
        if not _COMPACT.fullmatch(text):
            return _from_number(int(text) if text.isdigit() else float(text.replace(",", ".")))
        text = f"{text[:8]}T{text[8:] or '00'}"
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    text = " ".join(text.split())
    if parts := date_parts(text):
        day = read_date(parts, "ymd" if parts[0] > 31 else date_order())
        if day is None:
            return None
        clock = _NUMERIC_DATE.sub(r"\g<clock>", text, count=1).strip()
        text = f"{day} {_DOTTED_CLOCK.sub(_with_colons, clock)}"
    text = _NAMED_OFFSET.sub(r"\1\2", text)  # dateutil reads GMT+2 the POSIX way round.
    # It also guesses what is missing or ambiguous, so it must answer twice alike.
    first = parser.parse(text, default=datetime(2000, 1, 1), tzinfos=_known_zone)
    second = parser.parse(
        text, default=datetime(2004, 3, 3), tzinfos=_known_zone, dayfirst=not text[:4].isdigit()
    )
    return first if first == second else None


def _with_colons(clock: re.Match[str]) -> str:
    return ":".join(filter(None, clock.groups()))


def _known_zone(name: str | None, offset: int | None) -> int | None:
    if name and offset is None:
        if name not in _ZONES:
            raise ValueError(f"{name} names no single zone")
        return _ZONES[name] * 3600
    if offset and abs(offset) >= 86_400:
        raise ValueError("no zone is a day away")
    return offset
