"""What a day leaves for other stacks to close, and what it may close in them."""

from collections.abc import Iterable, Sequence

from stack_pipeline.analysis.points.headline import one_line
from stack_pipeline.analysis.points.sentences import stems
from stack_pipeline.core.records import CLOSED_AS, LooseEnd, Message, Point

_LIGHTEST = 0.5  # of a word that ties two stacks together: "use" and "plan" do not


def loose_ends(points: Iterable[Point], messages: Sequence[Message], limit: int) -> list[LooseEnd]:
    """Of a stack's points, for those that these messages made. A line has `limit` characters."""
    today = {message.key: message for message in messages}
    return [
        LooseEnd(
            key=message.key,
            kind=point.kind,
            closes=point.closes,
            subject=sorted(stems(point.text, _LIGHTEST)),
            line=one_line(point.text, limit),
            made_at=message.created_at.timestamp(),
            conversation_id=message.conversation_id,
        )
        for point in points
        if (message := today.get(point.keys[0]))
        and (point.closes or (point.kind in CLOSED_AS and point.status == "current"))
    ]
