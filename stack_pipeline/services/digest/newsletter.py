"""The layout of a written digest, which its text, Markdown, HTML and posts share.

Dates lead, each topic is a paragraph, and a source takes as few words as it can.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from typing import NamedTuple
from zoneinfo import ZoneInfo

from stack_pipeline.core.formatting import counted
from stack_pipeline.services.digest import wording
from stack_pipeline.services.digest.records import Digest, DigestPoint
from stack_pipeline.text.cleaning import WEB_ADDRESS


class Sentence(NamedTuple):
    text: str
    source: str  # who and when, but for what the text or the sentence before has said
    link_text: str  # the same, but never empty
    url: str | None
    point: DigestPoint


class Part(NamedTuple):
    """A topic, whose sentences make a paragraph, or else a list."""

    heading: str
    sentences: list[Sentence]
    stack_id: str = ""  # of a topic
    where: str = ""  # its conversation, if the digest has several


def parts(digest: Digest) -> list[Part]:
    """Return the parts that are not empty, in reading order."""
    points = [one.point for one in (*digest.for_reader, *digest.lines)]
    names = _short_names(point.citations[0].author for point in points)
    has_places = len({point.citations[0].conversation for point in points}) > 1

    def sentences(own: Iterable[DigestPoint]) -> list[Sentence]:
        return list(_sentences(own, digest, names))

    def topic(stack_id: str, title: str, own: tuple[DigestPoint, ...]) -> Part:
        where = wording.line(own[0].citations[0].conversation, wording.LONGEST_NAME).lstrip("#")
        return Part(wording.line(title), sentences(own), stack_id, f"#{where}" * has_places)

    dated = [
        sentence._replace(text=f"{_weekday(one.point.due)}: {sentence.text}")
        for one in digest.upcoming
        if one.point.due
        for sentence in sentences([one.point])
    ]
    quoted = (*digest.announcements, *digest.decisions)
    everything = [
        Part(
            f"For {wording.line(digest.reader or '', wording.LONGEST_NAME)}",
            [sentence for one in digest.for_reader for sentence in sentences([one.point])],
        ),
        Part("Coming up", dated),
        *(topic(one.stack_id, one.title, one.points) for one in (*digest.topics, *digest.also)),
        *(topic(one.stack_id, one.title, (one.point,)) for one in quoted),
        Part("Still open", [s for one in digest.questions for s in sentences([one.point])]),
        Part("Feeds", [Sentence(one.point.text, "", "", None, one.point) for one in digest.feeds]),
    ]
    return [part for part in everything if part.sentences]


def footer(digest: Digest) -> str:
    smaller = digest.left_out.topics + digest.left_out.chatter
    notes = [
        wording.reader_footer(digest) if digest.reader else "",
        f"{counted(smaller, 'smaller topic')} left out." if smaller else "",
        f"The check removed {counted(len(digest.removed), 'statement')}." if digest.removed else "",
    ]
    return " ".join(filter(None, notes))


def pieces(text: str) -> Iterator[tuple[str, bool]]:
    """Yield the text in pieces, each with whether it is a web address that was not cut short."""
    done = 0
    for address in WEB_ADDRESS.finditer(text):
        if not address[0].endswith("…"):
            yield from ((text[done : address.start()], False), (address[0], True))
            done = address.end()
    yield text[done:], False


def _sentences(
    points: Iterable[DigestPoint], digest: Digest, names: Mapping[str, str]
) -> Iterator[Sentence]:
    before = ("", "")
    for point in points:
        text, cited = wording.said(point), point.citations[0]
        if not point.is_written:
            text = f"“{wording.asked(point)}” “{text}”" if point.question else f"“{text}”"
        # A line that was not written for this digest may tell of something that has ended.
        if point.status != "current" or not point.is_written:
            text = f"{label}: {text}" if (label := wording.label(point)) else text
        day = cited.created_at.astimezone(ZoneInfo(digest.timezone)).date()
        who = names.get(cited.author, "")
        when = "" if day == digest.first_day == digest.last_day else _day(day, digest)
        is_named = point.is_written and who in text
        new = (who * (who != before[0] and not is_named), when * (when != before[1]))
        source, before = ", ".join(filter(None, new)), (who, when)
        yield Sentence(text, source, source or who, wording.safe_address(cited.url), point)


def _short_names(authors: Iterable[str]) -> dict[str, str]:
    """Map each author to their first name if nobody else has it, and else to their whole name."""
    whole = {author: wording.line(author, wording.LONGEST_NAME) for author in authors}
    first = {author: name.partition(" ")[0] for author, name in whole.items()}
    uses = Counter(first.values())
    return {
        author: name if uses[name] == 1 and name.isalpha() and len(name) > 1 else whole[author]
        for author, name in first.items()
    }


def _day(day: date, digest: Digest) -> str:
    """Return a weekday within a week, and else the date, with its year if there are several."""
    first, last = digest.first_day or day, digest.last_day or day
    if first <= day and (last - first).days < 7:
        return f"{day:%a}"
    is_ambiguous = (last - min(first, day)).days > 300
    return wording.short_day(day) + f" {day.year}" * is_ambiguous


def _weekday(day: date) -> str:
    return f"{day:%a} {wording.short_day(day)}"
