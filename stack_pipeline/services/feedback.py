"""Marks a point as done or wrong for everyone, or undoes that. It waits for no run."""

from dataclasses import dataclass
from typing import cast, get_args

from stack_pipeline.core.errors import InputError, NotFoundError
from stack_pipeline.core.formatting import counted
from stack_pipeline.core.records import Message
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
_NOUNS: dict[Verdict | None, str] = {
    "done": "open action or question",
    "wrong": "open action, question or decision",
    None: "ticked point",
}


@dataclass(frozen=True)
class MarkablePoint:
    kind: FeedbackKind
    message: Message  # that the point quotes
    text: str


def mark_point(
    workspace: Workspace, key: int, kind: FeedbackKind, verdict: Verdict | None, name: str
) -> None:
    """Store a verdict on the point of this kind that quotes a message. None removes it."""
    if (kind, verdict) == ("decision", "done"):
        raise InputError("only an action or a question can be ticked off")
    with workspace.database.write() as connection:
        if (message := fetch_messages(connection, [key]).get(key)) is None:
            raise NotFoundError("this message is no longer in the archive")
        save_feedback(connection, message.arrival, kind, verdict, name)


def markable_points(
    connection: Connection, stack: Stack, verdict: Verdict | None
) -> list[MarkablePoint]:
    """Return the stack's points that can take this verdict or, for None, those that have one."""
    found: list[tuple[int, FeedbackKind, str]]
    if verdict:
        kinds = {*get_args(FeedbackKind)} - ({"decision"} if verdict == "done" else set())
        standing = (p for p in stack.points if p.kind in kinds and p.status == "current")
        found = [(p.keys[0], cast(FeedbackKind, p.kind), p.text) for p in standing]
    else:  # A wrong point is gone from its stack, so its message stands in for it.
        marked = PointFeedback(connection).all
        stack_of = stacks_of(connection, [one.key for one in marked])
        found = [(one.key, one.kind, "") for one in marked if stack_of.get(one.key) == stack.id]
    quoted = fetch_messages(connection, [key for key, _, _ in found])
    return [
        MarkablePoint(kind, quoted[key], text or quoted[key].content)
        for key, kind, text in found
        if key in quoted
    ]


def only_point(points: list[MarkablePoint], verdict: Verdict | None) -> MarkablePoint:
    """Return the one point. Raise if there are none, or several."""
    if not points:
        raise NotFoundError(f"that stack has no such {_NOUNS[verdict]}")
    if len(points) > 1:
        choices = (f"{p.message.id} ({p.kind}) {shorten(p.text, 60)}" for p in points[:_CHOICES])
        raise InputError(
            f"{counted(len(points), 'point')} match, so name one: {'; '.join(choices)}"
        )
    return points[0]
