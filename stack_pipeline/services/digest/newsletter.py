"""The layout of a digest, which its text, Markdown, HTML, posts and mail share.

Dates lead, each topic appears once, and a source takes as few words as it can.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from typing import NamedTuple
from zoneinfo import ZoneInfo

from stack_pipeline.core.formatting import counted
from stack_pipeline.services.digest import wording
from stack_pipeline.services.digest.records import (
    Citation,
    Digest,
    DigestPoint,
    DigestStack,
    ListedPoint,
)
from stack_pipeline.text.cleaning import WEB_ADDRESS

_MOST_DATED = 5  # quoted entries that lead for their date; any others keep their rank


class Sentence(NamedTuple):
    """A statement of the writer's, or a passage."""

    text: str
    source: str  # who and when, but for what the text or the sentence before has said
    link_text: str  # the same, but never empty
    url: str | None
    point: DigestPoint
    label: str = ""


Row = tuple[Sentence, ...]  # one, or a reply after what it responds to
REPLY = "→"  # stands between those two


class Part(NamedTuple):
    """A topic, or else a list with no heading of its own."""

    section: str  # empty for the topics, unless others stand before them
    rows: list[Row]
    heading: str = ""
    stack_id: str = ""
    where: str = ""  # its conversation, if the digest has several
    is_paragraph: bool = False  # whose rows run on


def parts(digest: Digest) -> list[Part]:
    """Return the parts that are not empty, in reading order."""
    points = [one.point for one in (*digest.for_reader, *digest.lines)]
    names = _short_names(citation.author for point in points for citation in point.citations)
    has_places = len({point.citations[0].conversation for point in points}) > 1

    def listed(own: Iterable[ListedPoint], kind: str = "") -> list[Row]:
        return [row for item in own for row in _rows([item.point], digest, names, kind)]

    def topic(section: str, entry: DigestStack) -> Part:
        where = wording.line(entry.points[0].citations[0].conversation, wording.LONGEST_NAME)
        return Part(
            section,
            list(_rows(entry.points, digest, names)),
            (f"{_weekday(entry.title_day)}: " if entry.title_day else "")
            + wording.line(entry.title),
            entry.stack_id,
            f"#{where.lstrip('#')}" * has_places,
            bool(digest.written_by),
        )

    dated, others = reading_order(digest)
    upcoming: list[Row] = [
        (sentence._replace(text=f"{_weekday(one.point.due)}: {sentence.text}"),)
        for one in digest.upcoming
        if one.point.due
        for (sentence,) in listed([one])
    ]
    everything = [
        Part(
            f"For {wording.line(digest.reader or '', wording.LONGEST_NAME)}",
            listed(digest.for_reader),
        ),
        Part("Coming up", upcoming),
        *(topic("Coming up", entry) for entry in dated),
        *(topic("Other news" * bool(dated), entry) for entry in others),
        Part("Still open", listed(digest.questions, "open_question")),
        Part(
            "Feeds", [(Sentence(one.point.text, "", "", None, one.point),) for one in digest.feeds]
        ),
    ]
    return [part for part in everything if part.rows]


def reading_order(digest: Digest) -> tuple[list[DigestStack], list[DigestStack]]:
    """Return the entries that lead for a date, the soonest first, and the others but the open."""
    questions = [(one.point,) for one in digest.questions]
    entries = [entry for entry in digest.entries if entry.points not in questions]
    dated = [one for one in entries if one.next_day][:_MOST_DATED]
    dated.sort(key=lambda one: one.next_day or date.max)
    return dated, [entry for entry in entries if entry not in dated]


def footer(digest: Digest) -> str:
    out = digest.left_out
    left = (
        counted(smaller, "smaller topic") if (smaller := out.topics + out.chatter) else "",
        f"{out.bots:,} from bots" if out.bots else "",
        f"{out.muted:,} muted" if out.muted else "",
    )
    notes = [
        wording.reader_footer(digest) if digest.reader and digest.message_count else "",
        f"Left out: {', '.join(filter(None, left))}." if any(left) else "",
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


def _rows(
    points: Iterable[DigestPoint], digest: Digest, names: Mapping[str, str], kind: str = ""
) -> Iterator[Row]:
    """Yield a row for each point. Those of `kind` need no label."""
    before = ("", "")

    def sentence(point: DigestPoint, cited: Citation, text: str, label: str = "") -> Sentence:
        nonlocal before
        text = f"“{text}”" if digest.written_by and not point.is_written else text
        day = cited.created_at.astimezone(ZoneInfo(digest.timezone)).date()
        who = names.get(cited.author, "")
        when = "" if day == digest.first_day == digest.last_day else _day(day, digest)
        is_known = point.is_written and (who in text or who == before[0])
        new = (who * (not is_known), when * (when != before[1]))
        source, before = ", ".join(filter(None, new)), (who, when)
        return Sentence(text, source, source or who, wording.safe_address(cited.url), point, label)

    for point in points:
        # A line that was written for this digest needs no label, unless its matter has ended.
        is_plain = point.is_written and point.status == "current" and digest.written_by
        label = "" if is_plain else wording.label(point, kind)
        asked = (
            [sentence(point, point.citations[1], wording.asked(point))] if point.question else []
        )
        yield (*asked, sentence(point, point.citations[0], wording.passage(point), label))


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
