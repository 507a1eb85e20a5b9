"""The phrases that every form of a digest shares. Each is one line of plain text."""

import re
from collections.abc import Sequence
from datetime import date
from functools import lru_cache
from urllib.parse import quote
from zoneinfo import ZoneInfo

from stack_pipeline.analysis.points.headline import opens_with
from stack_pipeline.analysis.points.sentences import readable
from stack_pipeline.core.text import counted, shorten
from stack_pipeline.services.digest.records import (
    Citation,
    Digest,
    DigestPoint,
    DigestStack,
    ReaderItem,
)

_LONGEST_POINT = 240
_LONGEST_NAME = 40
_NAMES_SHOWN = 2
_CITATIONS_SHOWN = 2
_LABELS = {
    "decision": "Decided",
    "action": "Action",
    "open_question": "Unanswered",
    "mention": "Mention",
}
_OWN_LABEL = re.compile(
    r"^(?:decision:|decided[:,]|agreed:|action(?: item)?:|todo:) +(?=\S)", re.IGNORECASE
)
_WEB_ADDRESS = re.compile(r"https?://", re.IGNORECASE)
# Control codes, and the marks that reorder a line.
_UNPRINTABLE = re.compile("[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\u202a-\u202e\u2066-\u2069]")


@lru_cache(maxsize=1000)
def line(text: str, limit: int = _LONGEST_POINT) -> str:
    """Chat text as one short line, with each Markdown link reduced to its label."""
    return shorten(_UNPRINTABLE.sub("\ufffd", readable(text)), limit)


def heading(digest: Digest) -> str:
    first, last = digest.first_day, digest.last_day
    if first is None or last is None:
        return "Digest"
    end = f"{_day(last)} {last.year}"
    if first == last:
        return f"Digest of {last:%A} {end}"
    return f"Digest of {_day(first)}{'' if first.year == last.year else f' {first.year}'} to {end}"


def overview(digest: Digest) -> str:
    if not digest.message_count:
        return digest.note
    size = f"{counted(digest.message_count, 'message')} in {counted(digest.stack_count, 'stack')}"
    return f"{size}; times are in {digest.timezone}. {digest.note}".strip()


def sections(digest: Digest) -> list[tuple[str, Sequence[DigestStack]]]:
    """New and continuing topics. The section with the most important topic comes first."""
    both = [("New", digest.new), ("Continuing", digest.continuing)]
    if digest.topics and not digest.topics[0].is_new:
        both.reverse()
    return [(name, topics) for name, topics in both if topics]


def reader_heading(digest: Digest) -> str:
    return f"For {line(digest.reader or '', _LONGEST_NAME)}"


def reader_footer(digest: Digest) -> str:
    if not digest.for_reader:
        return "No mentions, actions or unanswered questions."
    more = digest.left_out.for_reader
    return f"And {more:,} earlier." if more else ""


def facts(topic: DigestStack, with_people: bool = True) -> str:
    size = counted(topic.message_count, "message")
    if with_people:
        few = len(topic.participants) <= _NAMES_SHOWN
        size += (
            f" from {_names(topic.participants) if few else f'{len(topic.participants)} people'}"
        )
    return f"{_names(topic.conversations)} · {size}"


def so_far(topic: DigestStack) -> str:
    """What a continuing topic is about, unless the period's own lines already say it."""
    texts = (topic.news, *(point.text for point in topic.points))
    is_told = topic.is_new or any(opens_with(text, topic.summary) for text in texts)
    return "" if is_told else f"So far: {line(topic.summary)}"


def label(point: DigestPoint) -> str:
    if point.status == "superseded":
        return "Superseded"
    name = _LABELS.get(point.kind, "")
    is_given = point.owner and point.owner != point.citations[0].author
    return f"{name} for {line(point.owner or '', _LONGEST_NAME)}" if name and is_given else name


def said(point: DigestPoint, limit: int = _LONGEST_POINT) -> str:
    """The quotation, less a heading of its own that the label would repeat."""
    return line(_OWN_LABEL.sub("", point.text) if label(point) else point.text, limit)


def loose_sections(digest: Digest) -> list[tuple[str, Sequence[ReaderItem]]]:
    both = [("Also decided", digest.decisions), ("Also unanswered", digest.questions)]
    return [(name, items) for name, items in both if items]


def sources(point: DigestPoint, digest: Digest) -> list[tuple[str, str | None]]:
    """Who said it, when and in which message; and that message's address, if it is safe."""
    zone = ZoneInfo(digest.timezone)
    found = [
        (_source(citation, zone, digest), _address(citation.url))
        for citation in point.citations[:_CITATIONS_SHOWN]
    ]
    if closer := point.superseded_by:
        found.append((f"replaced by {_source(closer, zone, digest)}", _address(closer.url)))
    return found


def left_out(digest: Digest) -> str:
    out = digest.left_out
    parts = [
        counted(out.topics, "lesser topic") if out.topics else "",
        f"{out.chatter:,} of small talk" if out.chatter else "",
        f"{out.bots:,} from bots" if out.bots else "",
        f"{out.muted:,} muted" if out.muted else "",
    ]
    stacks = counted(out.topics + out.chatter + out.bots + out.muted, "stack")
    reasons = ", ".join(filter(None, parts))
    return reasons and f"Left out: {counted(out.messages, 'message')} in {stacks} ({reasons})."


def _source(citation: Citation, zone: ZoneInfo, digest: Digest) -> str:
    moment = citation.created_at.astimezone(zone)
    when = f"{moment:%H:%M}"
    if not digest.first_day == moment.date() == digest.last_day:
        is_other_year = digest.last_day and digest.last_day.year != moment.year
        when = f"{_day(moment)}{f' {moment.year}' if is_other_year else ''} {when}"
    return f"{line(citation.author, _LONGEST_NAME)}, {when} [{line(citation.id)}]"


def _address(url: str | None) -> str | None:
    if url is None or not _WEB_ADDRESS.match(url):
        return None
    return quote(url, safe="%/:?#&=@+,;~!$")


def _names(names: Sequence[str]) -> str:
    shown = ", ".join(line(name, _LONGEST_NAME) for name in names[:_NAMES_SHOWN])
    return f"{shown} +{len(names) - _NAMES_SHOWN}" if len(names) > _NAMES_SHOWN else shown


def _day(day: date) -> str:
    return f"{day.day} {day:%b}"
