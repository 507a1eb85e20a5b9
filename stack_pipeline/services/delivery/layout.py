"""A digest as the rows of a post, in no service's markup yet."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from stack_pipeline.core import ids
from stack_pipeline.services.digest import wording
from stack_pipeline.services.digest.quoting import repeats
from stack_pipeline.services.digest.records import Digest, DigestPoint

_LONGEST_LINK = 400


class Span(NamedTuple):
    """Plain text on one line."""

    text: str
    is_bold: bool = False
    url: str | None = None


@dataclass(frozen=True)
class Row:
    kind: Literal["title", "overview", "section", "stack", "line", "note"]
    spans: tuple[Span, ...]


@dataclass(frozen=True)
class Item:
    """A row that goes out once, and the headings that stand over it in whichever post it is."""

    id: str  # the same when the digest is made again, so that a retry knows what is sent
    row: Row
    headings: tuple[Row, ...] = ()


@dataclass(frozen=True)
class Layout:
    title: str
    items: Sequence[Item]
    is_continued: bool = False  # whether an earlier post began it

    def without(self, sent: Collection[str]) -> "Layout":
        left = [item for item in self.items if item.id not in sent]
        return replace(self, items=left, is_continued=bool(sent))


def note(text: str) -> Row:
    return Row("note", (Span(text),))


def lay_out(digest: Digest) -> Layout:
    items = [Item("overview", Row("overview", (Span(wording.overview(digest)),)))]
    for section in wording.sections(digest):
        name = Row("section", (Span(section.name, is_bold=True),))
        for entry in section.entries:
            items += _items(entry, section, name, digest)
        if section.footer:
            items.append(Item("footer", note(section.footer), (name,)))
    if left_out := wording.left_out(digest):
        items.append(Item("left out", note(left_out)))
    return Layout(wording.heading(digest), items)


def _items(
    entry: wording.Entry, section: wording.Section, name: Row, digest: Digest
) -> Iterator[Item]:
    title = _title(entry)
    spans = (Span(title, is_bold=True), Span(f" · {entry.facts}"))
    headings = (name, Row("stack", spans if title else (Span(entry.facts),)))
    if entry.news:
        yield Item(ids.digest(entry.news), Row("line", (Span(entry.news),)), headings)
    for point in entry.points:
        # Only the reader's own section may repeat another's line.
        is_theirs = any(point is listed.point for listed in digest.for_reader)
        own_id = ids.digest(is_theirs, point.citations[0].key, point.text)
        yield Item(own_id, _line(point, title, section.kind, digest), headings)


def _title(entry: wording.Entry) -> str:
    """Empty if a line says no more than it or begins with it, or if it comes from the only one."""
    title, told = entry.title, [*map(wording.said, entry.points), *filter(None, [entry.news])]
    is_echoed = any(
        repeats(text, title) or text.casefold().startswith(title.casefold()) for text in told
    )
    return "" if is_echoed or (len(told) == 1 and repeats(title, told[0])) else title


def _line(point: DigestPoint, title: str, section_kind: str, digest: Digest) -> Row:
    spans = []
    if point.question and not repeats(point.question, title):
        spans.append(Span(f"{wording.asked(point)} → "))
    if label := wording.label(point, section_kind):
        spans += [Span(f"{label}:", is_bold=True), Span(" ")]
    spans.append(Span(wording.said(point)))
    for at, (source, url) in enumerate(wording.sources(point, digest, with_ids=False)):
        link = url if url and len(url) <= _LONGEST_LINK else None
        spans += [Span("; " if at else " — "), Span(source, url=link)]
    return Row("line", tuple(spans))
