"""Confirms a point, or marks it as done or wrong, for everyone. It waits for no run."""

from dataclasses import dataclass
from typing import cast, get_args

from stack_pipeline.core.errors import InputError, NotFoundError
from stack_pipeline.core.formatting import counted
from stack_pipeline.core.records import Message, Point
from stack_pipeline.store.archive.messages import fetch_messages
from stack_pipeline.store.db.database import Connection
from stack_pipeline.store.queries.search import stacks_of
from stack_pipeline.store.queries.stacks import Stack
from stack_pipeline.store.readers.feedback import (
    FeedbackKind,
    PointFeedback,
    Verdict,
    save_feedback,
)
from stack_pipeline.store.workspace import Workspace
from stack_pipeline.text.cleaning import shorten

_CHOICES = 5
_CLOSABLE = ("action", "open_question")
_NOUNS: dict[Verdict | None, str] = {
    "confirmed": "possible point",
    "done": "open action or question",
    "wrong": "standing point",
    None: "ticked point",
}


@dataclass(frozen=True)
class MarkablePoint:
    kind: FeedbackKind
    message: Message  # that the point quotes
    text: str
    is_sure: bool = True


def mark_point(
    workspace: Workspace, key: int, kind: FeedbackKind, verdict: Verdict | None, name: str
) -> None:
    """Store a verdict on the point of this kind that quotes a message. None removes it."""
    if verdict == "done" and kind not in _CLOSABLE:
        raise InputError("only an action or a question can be ticked off")
    with workspace.database.write() as connection:
        if (message := fetch_messages(connection, [key]).get(key)) is None:
            raise NotFoundError("this message is no longer in the archive")
        save_feedback(connection, message.arrival, kind, verdict, name)


def markable_points(
    connection: Connection, stack: Stack, verdict: Verdict | None
) -> list[MarkablePoint]:
    """Return the stack's points that can take this verdict or, for None, those that have one."""
    found: list[tuple[int, FeedbackKind, str, bool]]
    if verdict:
        found = [
            (
                point.keys[0],
                cast(FeedbackKind, point.likely_kind),
                point.text,
                not point.possible_kind,
            )
            for point in stack.points
            if _can_take(point, verdict)
        ]
    else:  # A wrong point is gone from its stack, so its message stands in for it.
        marked = PointFeedback(connection).all
        stack_of = stacks_of(connection, [one.key for one in marked])
        found = [
            (one.key, one.kind, "", True) for one in marked if stack_of.get(one.key) == stack.id
        ]
    quoted = fetch_messages(connection, [key for key, *_ in found])
    return [
        MarkablePoint(kind, quoted[key], text or quoted[key].content, is_sure)
        for key, kind, text, is_sure in found
        if key in quoted
    ]


def only_point(points: list[MarkablePoint], verdict: Verdict | None) -> MarkablePoint:
    """Return the one point, a sure one before any possible. Raise if there are none, or several."""
    points = [one for one in points if one.is_sure] or points
    if not points:
        raise NotFoundError(f"that stack has no such {_NOUNS[verdict]}")
    if len(points) > 1:
        choices = (f"{p.message.id} ({p.kind}) {shorten(p.text, 60)}" for p in points[:_CHOICES])
        raise InputError(
            f"{counted(len(points), 'point')} match, so name one: {'; '.join(choices)}"
        )
    return points[0]


def _can_take(point: Point, verdict: Verdict) -> bool:
    if point.status != "current":
        return False
    if verdict == "done":
        return point.likely_kind in _CLOSABLE
    if point.possible_kind:
        return point.possible_kind in get_args(FeedbackKind)
    # An announcement may be what superseded a decision, and an outcome what finished an action.
    return verdict == "wrong" and point.kind in get_args(FeedbackKind)
