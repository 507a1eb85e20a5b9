"""The phrases that every form of a digest or a list shares. Each is one plain line."""

import re
from collections.abc import Sequence
from datetime import date, datetime
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import quote
from zoneinfo import ZoneInfo

from stack_pipeline.core.formatting import counted
from stack_pipeline.core.records import Point
from stack_pipeline.services.digest.quoting import LONGEST_QUOTATION, repeats
from stack_pipeline.services.digest.records import (
    Citation,
    Digest,
    DigestPoint,
    ListedPoint,
)
from stack_pipeline.text.cleaning import shorten, with_link_addresses, with_link_labels
from stack_pipeline.text.markup import as_plain

LONGEST_STATEMENT = 1000
LONGEST_NAME = 40
_LONGEST_ID = 12  # A longer one helps nobody to find its message.
_NAMES_SHOWN = 2
_LABELS = {
    "decision": "Decided",
    "action": "Action",
    "outcome": "Outcome",
    "announcement": "Announced",
    "open_question": "Unanswered",
    "mention": "Mention",
}
_CLOSED_LABELS = {"superseded": "Superseded", "answered": "Asked", "done": "Done"}
_CLOSED_BY = {"superseded": "replaced by", "answered": "answered by", "done": "reported by"}
_OWN_LABEL = re.compile(
    r"^(?:decision:|decided[:,]|agreed:|action(?: item)?:|todo:|announcement:"
    r"|[#[](?:agreed|action)]?) +(?=\S)",
    re.IGNORECASE,
)
_GREETING = re.compile(
    r"^(?:hi|hey|hello|morning)(?: (?:all|everyone|folks|team|there))?(?:[,!.]+| [-–—]) +(?=\S)",
    re.IGNORECASE,
)
_LONG_ADDRESS = re.compile(r"https?://([^/\s]{1,60})/[^\s)]{70,}")
_LINE_BREAK = re.compile(r"(?P<stop>(?<=[.,:;!?…。！？]))? *\n\s*(?:[-*•◦▪#]+ +)?")
_WEB_ADDRESS = re.compile(r"https?://", re.IGNORECASE)
# Control codes, and the marks that reorder a line.
_UNPRINTABLE = re.compile("[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\u202a-\u202e\u2066-\u2069]")


class Entry(NamedTuple):
    """A stack's heading and its points in a list."""

    stack_id: str
    title: str  # empty where its one line says the same
    facts: str
    points: tuple[DigestPoint, ...]


class Section(NamedTuple):
    """A list of points, such as all the decisions."""

    name: str
    entries: Sequence[Entry]
    kind: str = ""  # of all its points, which then need no label
    footer: str = ""


@lru_cache(maxsize=1000)
def line(text: str, limit: int = LONGEST_QUOTATION) -> str:
    """Return chat text as one short line, with each Markdown link reduced to its label."""
    return shorten(_UNPRINTABLE.sub("\ufffd", with_link_labels(text)), limit)


def heading(digest: Digest) -> str:
    first, last = digest.first_day, digest.last_day
    return f"Digest of {span_of_days(first, last)}" if first and last else "Digest"


def span_of_days(first: date, last: date) -> str:
    end = f"{short_day(last)} {last.year}"
    if first == last:
        return f"{last:%A} {end}"
    year = "" if first.year == last.year else f" {first.year}"
    return f"{short_day(first)}{year} to {end}"


def overview(digest: Digest) -> str:
    author = line(digest.written_by) or "a language model"
    is_written = any(one.point.is_written for one in digest.lines)
    writer = f"Written by {author}, which can be wrong." * is_written
    others = (digest.note, *map(line, digest.behind), writer, line(digest.warning, 500))
    notes = " ".join(filter(None, others))
    if not digest.message_count:
        return f"{notes} {line(digest.reader_note)}".strip()
    where = f" in {format_names(digest.conversations)}" if digest.conversations else ""
    return f"{counted(digest.message_count, 'message')}{where}. {notes}".strip()


def entries(listed: Sequence[ListedPoint]) -> list[Entry]:
    """Group points under their stacks' titles, in the order of each stack's first point."""
    by_stack: dict[str, list[ListedPoint]] = {}
    for one in listed:
        by_stack.setdefault(one.stack_id, []).append(one)
    found = []
    for stack, own in by_stack.items():
        points = tuple(sorted((one.point for one in own), key=lambda p: p.citations[0].created_at))
        where = format_names(
            list(dict.fromkeys(point.citations[0].conversation for point in points))
        )
        is_said = len(points) == 1 and repeats(own[0].title, points[0].text)
        found.append(Entry(stack, "" if is_said else line(own[0].title), where, points))
    return found


def label(point: DigestPoint, section_kind: str = "") -> str:
    """Return a line's label. A key point, or a point in a section of its own kind, has none."""
    if point.status != "current":
        name = _CLOSED_LABELS[point.status]
    elif point.kind in ("key_point", "answer"):
        name = ""
    else:
        name = _LABELS[point.kind]
    if point.kind == "action" and point.owner and point.owner != point.citations[0].author:
        return (
            f"{name} {'by' if point.status == 'done' else 'for'} {line(point.owner, LONGEST_NAME)}"
        )
    is_plain = point.kind == section_kind and point.status == "current"
    return "" if is_plain else name


def said(point: DigestPoint | Point, limit: int = LONGEST_QUOTATION) -> str:
    """Return a list's point in short, without a greeting or a word that its label repeats."""
    if point.is_written:
        return line(point.text, LONGEST_STATEMENT)
    text = _LONG_ADDRESS.sub(r"\1/…", _tidy_quotation(point.text))
    return line(_without_own_label(text, point), limit)


def passage(point: DigestPoint) -> str:
    """Return a digest's line whole. An announcement's links are spelled out, to be followed."""
    if point.is_written:
        return line(point.text, LONGEST_STATEMENT)
    is_notice = "announcement" in (point.kind, point.possible_kind)
    text = _tidy_quotation(with_link_addresses(point.text) if is_notice else point.text)
    return line(_without_own_label(text, point), LONGEST_STATEMENT)


def asked(point: DigestPoint) -> str:
    """Return the question or proposal that the point responds to, or an empty text."""
    return line(_tidy_quotation(point.question), LONGEST_STATEMENT)


def sources(point: DigestPoint, timezone: str) -> list[tuple[str, str | None]]:
    """Return who said a list's point and when, then who closed it, each with any safe address."""
    cited = [("", point.citations[0])]
    if point.closed_by and point.status != "current":
        cited.append((f"{_CLOSED_BY[point.status]} ", point.closed_by))
    return [
        (f"{role}{_source(one, ZoneInfo(timezone))}{short_id(one.id)}", safe_address(one.url))
        for role, one in cited
    ]


def short_id(message_id: str) -> str:
    """Return the id in brackets after a space, or nothing if it is too long to read."""
    return f" [{line(message_id)}]" if len(message_id) <= _LONGEST_ID else ""


def _tidy_quotation(text: str) -> str:
    """Remove markup and a greeting, and keep apart what stood on lines of its own."""
    plain = _GREETING.sub("", as_plain(with_link_labels(text))).strip()
    return _LINE_BREAK.sub(lambda found: " " if found["stop"] is not None else "; ", plain)


def _without_own_label(text: str, point: DigestPoint | Point) -> str:
    return text if point.kind in ("mention", "key_point") else _OWN_LABEL.sub("", text)


def reader_footer(digest: Digest) -> str:
    more = digest.left_out.for_reader
    footer = f"And {more:,} earlier." if more else ""
    if not digest.for_reader and not digest.reader_note:
        footer = "No mentions, actions or unanswered questions."
    return f"{footer} {line(digest.reader_note)}".strip()


def _source(citation: Citation, zone: ZoneInfo) -> str:
    """Format an author with the day, and with the year if it is not this one."""
    moment = citation.created_at.astimezone(zone)
    year = f" {moment.year}" * (moment.year != datetime.now(zone).year)
    return f"{line(citation.author, LONGEST_NAME)}, {short_day(moment)}{year}"


def safe_address(url: str | None) -> str | None:
    """Return a web address in a form that cannot end a link, or None for any other."""
    if url is None or not _WEB_ADDRESS.match(url):
        return None
    return quote(url, safe="%/:?#&=@+,;~!$")


def format_names(names: Sequence[str], most: int = _NAMES_SHOWN) -> str:
    """Return the first few names, and how many more there are."""
    shown = ", ".join(line(name, LONGEST_NAME) for name in names[:most])
    return f"{shown} +{len(names) - most}" if len(names) > most else shown


def short_day(day: date) -> str:
    return f"{day.day} {day:%b}"
