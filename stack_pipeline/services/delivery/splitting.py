"""Fits a layout into posts that a service will take."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from stack_pipeline.core.formatting import counted
from stack_pipeline.ingest.own_posts import SIGNATURE
from stack_pipeline.services.delivery.layout import Item, Layout, Row, Span, note
from stack_pipeline.text.cleaning import shorten

Fits = Callable[[Sequence[Row]], bool]

_SHORT_SPAN, _FEW_SPANS = 60, 8


@dataclass(frozen=True)
class Part:
    """One post."""

    rows: Sequence[Row]
    item_ids: Sequence[str]


def split(layout: Layout, fits: Fits) -> list[Part]:
    """As many posts as it takes. Each has the title, its lines' headings and the signature."""
    groups: list[list[Item]] = []
    for item in layout.items:
        # The longer of the two titles is measured, whichever the post gets.
        if groups and fits(_rows(layout.title, True, [*groups[-1], item])):
            groups[-1].append(item)
        else:
            groups.append([item if fits(_rows(layout.title, True, [item])) else _shortened(item)])
    return [
        Part(_rows(layout.title, layout.is_continued or at > 0, own), [item.id for item in own])
        for at, own in enumerate(groups)
    ]


def cut(rows: Sequence[Row], fits: Fits) -> Sequence[Row]:
    """A whole digest's rows as one post: the first ones, and how many lines it has no room for."""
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
    over: tuple[Row, ...] = ()
    for item in items:
        if item.headings != over:
            rows += item.headings[1:] if item.headings[:1] == over[:1] else item.headings
        rows.append(item.row)
        over = item.headings
    return [*rows, note(SIGNATURE)]


def _shortened(item: Item) -> Item:
    """For a line that fills a post by itself, such as one made of signs that all need escaping."""

    def short(row: Row) -> Row:
        spans = (
            Span(
                shorten(one.text, _SHORT_SPAN) if one.text[_SHORT_SPAN:] else one.text, one.is_bold
            )
            for one in row.spans[:_FEW_SPANS]
        )
        return replace(row, spans=tuple(spans))

    return replace(item, row=short(item.row), headings=tuple(map(short, item.headings)))
