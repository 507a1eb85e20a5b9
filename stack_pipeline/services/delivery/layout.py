"""Lays a digest out as rows with no markup, and splits them into posts that a service takes."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from stack_pipeline.core import ids
from stack_pipeline.core.formatting import counted
from stack_pipeline.ingest.own_posts import SIGNATURE
from stack_pipeline.services.digest import newsletter, wording
from stack_pipeline.services.digest.records import Digest
from stack_pipeline.text.cleaning import shorten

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
    """A row that is sent once, and the headings to repeat above it in whichever post holds it."""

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
    items += (item for part in newsletter.parts(digest) for item in _items(part))
    items += [Item("left out", note(footer))] if (footer := newsletter.footer(digest)) else []
    return Layout(wording.heading(digest), items)


def _items(part: newsletter.Part) -> Iterator[Item]:
    title = (Span(part.heading, is_bold=True), *[Span(f" · {part.where}")] * bool(part.where))
    headings = (
        *[Row("section", (Span(part.section, is_bold=True),))] * bool(part.section),
        *[Row("stack", title)] * bool(part.heading),
    )
    for row in part.rows:
        spans = [span for one in row for span in (Span(f" {newsletter.REPLY} "), *_spans(one))]
        point = row[-1].point
        # Only a list, such as the reader's own, may repeat a topic's line.
        own_id = ids.digest(not part.heading and part.section, point.citations[0].key, point.text)
        yield Item(own_id, Row("line", tuple(spans[1:])), headings)


def _spans(sentence: newsletter.Sentence) -> list[Span]:
    link = _postable_link(sentence.url)
    source = sentence.link_text if link else sentence.source
    return [
        *[Span(f"{sentence.label}:", is_bold=True), Span(" ")] * bool(sentence.label),
        Span(sentence.text),
        *[Span(" ("), Span(source, url=link), Span(")")] * bool(source),
    ]


def _postable_link(url: str | None) -> str | None:
    return url if url and len(url) <= _LONGEST_LINK else None


Fits = Callable[[Sequence[Row]], bool]

_SHORT_SPAN, _FEW_SPANS = 60, 8


@dataclass(frozen=True)
class Post:
    """One post."""

    rows: Sequence[Row]
    item_ids: Sequence[str]


def split(layout: Layout, fits: Fits) -> list[Post]:
    """Split the layout into posts. Each has the title, its lines' headings and the signature."""
    groups: list[list[Item]] = []
    for item in layout.items:
        # The longer of the two titles is measured, whichever the post gets.
        if groups and fits(_rows(layout.title, True, [*groups[-1], item])):
            groups[-1].append(item)
        else:
            groups.append([item if fits(_rows(layout.title, True, [item])) else _shortened(item)])
    return [
        Post(_rows(layout.title, layout.is_continued or at > 0, own), [item.id for item in own])
        for at, own in enumerate(groups)
    ]


def truncate_rows(rows: Sequence[Row], fits: Fits) -> Sequence[Row]:
    """Return as many of the rows as fit one post, with a note on how many lines were left out."""
    shown, left_out = rows, 0
    *body, signature = rows
    while not fits(shown):
        left_out += body.pop().kind == "line"
        while body[-1].kind in ("section", "stack"):
            body.pop()
        more = [note(f"No room for {counted(left_out, 'more line')}.")] if left_out else []
        shown = [*body, *more, signature]
    return shown


def _rows(title: str, is_continued: bool, items: Sequence[Item]) -> list[Row]:
    rows = [Row("title", (Span(f"{title}, continued" if is_continued else title, is_bold=True),))]
    headings_above: tuple[Row, ...] = ()
    for item in items:
        if item.headings != headings_above:
            rows += item.headings[1:] if item.headings[:1] == headings_above[:1] else item.headings
        rows.append(item.row)
        headings_above = item.headings
    return [*rows, note(SIGNATURE)]


def _shortened(item: Item) -> Item:
    """Shorten an item that overfills a post by itself, as heavy escaping can make it do."""

    def short(row: Row) -> Row:
        spans = (
            Span(
                shorten(one.text, _SHORT_SPAN) if one.text[_SHORT_SPAN:] else one.text, one.is_bold
            )
            for one in row.spans[:_FEW_SPANS]
        )
        return replace(row, spans=tuple(spans))

    return replace(item, row=short(item.row), headings=tuple(map(short, item.headings)))
