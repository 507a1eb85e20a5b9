"""Turns a stack's points into the lines that a digest could show, and scores each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

from stack_pipeline.core.records import Point, PointKind
from stack_pipeline.services.digest import quoting
from stack_pipeline.services.digest.candidates import Candidate, Sources
from stack_pipeline.services.digest.records import Citation, DigestPoint
from stack_pipeline.store.queries.digest import MANY_REACTIONS

SINGLE_SUBJECT_SIZE = 20  # messages, beyond which a stack tends to hold several
# A message of two kinds is shown as the one that comes first here. The figure is the weight of a
# point that nothing has rated: one that an earlier version stored.
_UNRATED: dict[PointKind, float] = {
    "announcement": 0.7,
    "decision": 0.8,
    "outcome": 0.6,
    "answer": 0.45,
    "action": 0.45,
    "open_question": 0.45,
    "key_point": 0.35,
}
_NO_POINT = 0.1  # the weight of a message that only its reactions, or its length, put forward
_MAX_WEIGHT = 0.98
_QUICK_REPLY = timedelta(minutes=15)
# Each of these multiplies a line's odds of being needed.
_KIND: dict[PointKind, float] = {
    "decision": 2.5,
    "announcement": 1.5,
    "outcome": 1.5,
    "answer": 0.75,  # mostly of use to the one who asked
    "key_point": 0.7,
}
_REVERSAL = 3.0  # Whoever misses one goes on acting on the old decision.
_RESOLVED = 1.3
_CLOSED = 0.3
_TERSE, _EMPTY = 0.6, 0.1  # says little by itself, or nothing
_VAGUE = 0.5
# The powers to which these counts are raised.
_REACTIONS, _REPLIERS, _PEOPLE = 0.5, 0.15, 0.3


@dataclass(frozen=True, eq=False)
class Line:
    stack_id: str
    point: DigestPoint
    odds: float  # that a member who was away needs it
    stack_size: int = 1  # its stack's messages in the period
    replaced: DigestPoint | None = None  # the decision that it reverses, to be shown before it

    @property
    def points(self) -> tuple[DigestPoint, ...]:
        return (self.replaced, self.point) if self.replaced else (self.point,)


def candidate_lines(stack: Candidate, sources: Sources) -> list[Line]:
    """Return a stack's lines: at least one, and at most one for each message in the period."""
    points = [_close_if_resolved(point, sources) for point in stack.points]
    by_message: dict[int, list[Point]] = {}
    for point in points:
        if _is_news(point, sources):
            by_message.setdefault(point.keys[0], []).append(point)
    top_message = stack.top_message
    if not by_message or (
        top_message.reactions >= MANY_REACTIONS and top_message.key not in by_message
    ):
        quoted = Point(
            "key_point", quoting.opening_excerpt(top_message), (top_message.key,), weight=_NO_POINT
        )
        by_message[top_message.key] = [quoted]
    closed = [point for point in (*stack.closed, *points) if point.closed_by is not None]
    return [_score_line(stack, own, closed, sources) for own in by_message.values()]


def opening_line(stack: Candidate, shown: Sequence[DigestPoint], sources: Sources) -> Line | None:
    """Return a line on what was raised, unless the title or the shown lines say so already.

    A stack may have several subjects, so it is the earlier point that shares most words with those
    lines.
    """
    first = min(shown, key=lambda point: point.citations[-1].created_at)
    if first.is_written or first.question or first.kind in ("open_question", "announcement"):
        return None
    said = " ".join(point.text for point in shown)
    earlier = {
        point: quoting.shared_words(point.text, said)
        for point in stack.points
        if point.kind in ("open_question", "key_point")
        and sources.messages[point.keys[0]].created_at < first.citations[0].created_at
        and quoting.stands_alone(point.text)
        and not quoting.is_lead_in(point.text)
    }
    raised = max(earlier, key=earlier.__getitem__, default=None)
    if raised is None or quoting.repeats(raised.text, stack.title):
        return None
    if not earlier[raised] and stack.message_count > SINGLE_SUBJECT_SIZE:
        return None
    cited = {citation.key for point in shown for citation in point.citations}
    if raised.keys[0] in cited:
        return None
    answer = [point for point in stack.points if point.keys[0] == raised.closed_by]
    if answer and raised.closed_by not in cited and _reads_as_reply(answer, raised, sources):
        return replace(_score_line(stack, answer, [raised], sources), odds=0)
    return Line(stack.id, _digest_point(_close_if_resolved(raised, sources), sources), 0)


def _close_if_resolved(point: Point, sources: Sources) -> Point:
    """Return the point, answered if it is a question in a thread that the source marks resolved."""
    is_open = point.kind == "open_question" and point.status == "current"
    is_resolved = sources.messages[point.keys[0]].is_resolved
    return replace(point, status="answered") if is_open and is_resolved else point


def _is_news(point: Point, sources: Sources) -> bool:
    """Return whether a point cites the period. An answered question is shown with its answer."""
    return point.status != "answered" and any(key in sources.covered for key in point.keys)


def _score_line(
    stack: Candidate, own: Sequence[Point], closed: Sequence[Point], sources: Sources
) -> Line:
    """Build and score the line for one message's points. `closed` are all the closed points."""
    point = min(own, key=lambda one: (one.status != "current", list(_UNRATED).index(one.kind)))
    key, shown = point.keys[0], _digest_point(point, sources)
    asked = None if point.is_written else _find_question(stack, own, closed, sources)
    if asked and (point.kind == "answer" or not quoting.is_lead_in(asked.text)):
        cited = (*shown.citations, Citation.of(sources.messages[asked.keys[0]]))
        shown = replace(shown, question=asked.text, citations=cited)
    replaced = [old for old in closed if old.closed_by == key and old.status == "superseded"]
    weight = max(one.weight for one in own) or _UNRATED[point.kind] * (1 + stack.importance) / 2
    odds = min(weight, _MAX_WEIGHT) / (1 - min(weight, _MAX_WEIGHT)) * _KIND.get(point.kind, 1)
    odds *= (1 + sources.messages[key].reactions) ** _REACTIONS
    odds *= (1 + sources.repliers.get(key, 0)) ** _REPLIERS
    odds *= max(1, len(stack.participants) / 2) ** _PEOPLE
    if replaced:
        odds *= _REVERSAL
    if point.status != "current":
        odds *= _CLOSED
    if sources.messages[key].is_resolved and point.kind in ("answer", "outcome"):
        odds *= _RESOLVED
    if not quoting.stands_alone(f"{shown.question} {shown.text}"):
        odds *= _EMPTY
    elif not quoting.stands_alone(shown.text) or quoting.is_lead_in(shown.text):
        odds *= _TERSE
    if not replaced and quoting.is_vague(f"{shown.question} {shown.text}"):
        odds *= _VAGUE
    old = _digest_point(replaced[-1], sources) if replaced else None
    return Line(stack.id, shown, odds, stack.message_count, old)


def _find_question(
    stack: Candidate, own: Sequence[Point], closed: Sequence[Point], sources: Sources
) -> Point | None:
    """Return the question or proposal that the message with these points responds to."""
    key = own[0].keys[0]
    asked = [
        message.key for one in own if (message := quoting.prompting_message(one, sources.messages))
    ]
    for point in closed:
        is_settled = point.kind == "open_question" and point.closed_by == key
        if point.keys[0] in asked or (is_settled and _reads_as_reply(own, point, sources)):
            return point
    if not asked:
        return None
    known = (point for point in stack.points if point.keys[0] == asked[0])
    return next(
        known, Point("key_point", quoting.opening_excerpt(sources.messages[asked[0]]), (asked[0],))
    )


def _reads_as_reply(own: Sequence[Point], question: Point, sources: Sources) -> bool:
    """Return whether the message that closed a question is about it, and not another subject."""
    said, asked = (sources.messages[point.keys[0]] for point in (own[0], question))
    return (
        any(point.kind in ("answer", "key_point") for point in own)
        or said.created_at - asked.created_at <= _QUICK_REPLY
        or quoting.shared_words(quoting.opening_excerpt(said), quoting.opening_excerpt(asked)) > 0
    )


def _digest_point(point: Point, sources: Sources) -> DigestPoint:
    is_earlier = not any(key in sources.covered for key in point.keys)
    message = sources.messages[point.keys[0]]
    text = point.text if point.is_written else quoting.extend_quotation(point.text, message)
    return replace(DigestPoint.of(point, sources.messages), text=text, is_earlier=is_earlier)
