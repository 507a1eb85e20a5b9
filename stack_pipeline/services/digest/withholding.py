"""Keeps out of a digest what a stack knows from the places that its period hides.

A stack spans conversations, so its title, or the question that a line answers, may be private.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from stack_pipeline.core.markup import as_plain
from stack_pipeline.core.records import Message, Point
from stack_pipeline.core.text import words
from stack_pipeline.services.digest.records import ListedPoint
from stack_pipeline.store.archive.messages import fetch_messages
from stack_pipeline.store.db.database import Connection
from stack_pipeline.store.delivery.privacy import partly_hidden
from stack_pipeline.store.queries.period import Period


def shown_points(
    points: Sequence[Point],
    messages: Mapping[int, Message],
    period: Period,
    only_quotations: bool = True,
) -> tuple[Point, ...]:
    """Those whose own message is not hidden, as they stand without the hidden messages."""

    def is_shown(key: int) -> bool:
        return key in messages and not period.hides(messages[key])

    def as_shown(point: Point) -> Point:
        if point.closed_by is not None and not is_shown(point.closed_by):
            point = replace(point, status="current", closed_by=None)
        return replace(point, keys=tuple(filter(is_shown, point.keys)))

    return tuple(
        as_shown(point)
        for point in points
        if is_shown(point.keys[0])
        and (not only_quotations or _is_quoted(point.text, messages[point.keys[0]]))
    )


def shown_to_reader(
    connection: Connection, period: Period, listed: Sequence[ListedPoint]
) -> tuple[ListedPoint, ...]:
    """In a stack that is partly hidden, a line keeps only its own message."""
    mixed = partly_hidden(connection, period, {one.stack_id for one in listed})
    keys = [one.point.citations[0].key for one in listed if one.stack_id in mixed]
    messages, shown = fetch_messages(connection, keys), []
    for one in listed:
        point, quoted = one.point, one.point.citations[0]
        if one.stack_id not in mixed:
            shown.append(one)
        elif point.kind == "mention" or _is_quoted(point.text, messages[quoted.key]):
            alone = replace(point, citations=(quoted,), question="", closed_by=None)
            shown.append(ListedPoint(one.stack_id, "", alone))
    return tuple(shown)


def _is_quoted(text: str, message: Message) -> bool:
    """A language model's wording may draw on the whole stack. A last word may have been cut."""
    own = words(text)[: -1 if text.endswith("…") else None]
    return set(own) <= {*words(message.content), *words(as_plain(message.content))}
