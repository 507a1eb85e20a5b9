"""From a stack's points to the lines that a digest could show, and the worth of each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

from stack_pipeline.core.records import Point, PointKind
from stack_pipeline.services.digest import quoting
from stack_pipeline.services.digest.gathering import Candidate, Sources
from stack_pipeline.services.digest.records import Citation, DigestPoint
from stack_pipeline.store.queries.digest import NOTICED

ONE_MATTER = 20  # messages, beyond which a stack tends to hold several
# A message of two kinds is shown as the one that comes first here. The figure is the weight of a
# point that nothing has rated: one that a language model wrote, or an earlier version stored.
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
_SURE = 0.98
_PROMPT = timedelta(minutes=15)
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
_OVERTAKEN = 0.3
_TERSE, _MUTE = 0.6, 0.1  # says little by itself, or nothing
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


def lines_of(stack: Candidate, sources: Sources) -> list[Line]:
    """At least one, and at most one for each of the stack's messages in the period."""
    points = [_as_the_source_has_it(point, sources) for point in stack.points]
    by_message: dict[int, list[Point]] = {}
    for point in points:
        if _is_news(point, sources):
            by_message.setdefault(point.keys[0], []).append(point)
    standout = stack.standout
    if not by_message or (standout.reactions >= NOTICED and standout.key not in by_message):
        quoted = Point("key_point", quoting.excerpt(standout), (standout.key,), weight=_NO_POINT)
        by_message[standout.key] = [quoted]
    closed = [point for point in (*stack.closed, *points) if point.closed_by is not None]
    return [_line(stack, own, closed, sources) for own in by_message.values()]


def opening_of(stack: Candidate, shown: Sequence[DigestPoint], sources: Sources) -> Line | None:
    """What was raised, where neither the title nor the lines that are shown say so.

    A stack may hold several matters, so it is the earlier point with most of those lines' words.
    """
    first = min(shown, key=lambda point: point.citations[-1].created_at)
    if first.question or first.kind in ("open_question", "announcement"):
        return None
    said = " ".join(point.text for point in shown)
    earlier = {
        point: quoting.shared_words(point.text, said)
        for point in stack.points
        if point.kind in ("open_question", "key_point")
        and sources.messages[point.keys[0]].created_at < first.citations[0].created_at
        and quoting.stands_alone(point.text)
        and not quoting.trails_off(point.text)
    }
    raised = max(earlier, key=earlier.__getitem__, default=None)
    if raised is None or quoting.repeats(raised.text, stack.title):
        return None
    if not earlier[raised] and stack.message_count > ONE_MATTER:
        return None
    cited = {citation.key for point in shown for citation in point.citations}
    if raised.keys[0] in cited:
        return None
    answer = [point for point in stack.points if point.keys[0] == raised.closed_by]
    if answer and raised.closed_by not in cited and _reads_as_reply(answer, raised, sources):
        return replace(_line(stack, answer, [raised], sources), odds=0)
    return Line(stack.id, _shown(_as_the_source_has_it(raised, sources), sources), 0)


def _as_the_source_has_it(point: Point, sources: Sources) -> Point:
    """No question is open in a thread that its members ticked as resolved."""
    is_open = point.kind == "open_question" and point.status == "current"
    is_ticked = sources.messages[point.keys[0]].is_resolved
    return replace(point, status="answered") if is_open and is_ticked else point


def _is_news(point: Point, sources: Sources) -> bool:
    """Whether it was made or agreed to in the period. An answered question goes with its answer."""
    return point.status != "answered" and any(key in sources.covered for key in point.keys)


def _line(
    stack: Candidate, own: Sequence[Point], closed: Sequence[Point], sources: Sources
) -> Line:
    """`own` are the points of one message, and `closed` those that any message closed."""
    point = min(own, key=lambda one: (one.status != "current", list(_UNRATED).index(one.kind)))
    key, shown = point.keys[0], _shown(point, sources)
    asked = _question(stack, own, closed, sources)
    if asked and (point.kind == "answer" or not quoting.trails_off(asked.text)):
        cited = (*shown.citations, Citation.of(sources.messages[asked.keys[0]]))
        shown = replace(shown, question=asked.text, citations=cited)
    replaced = [old for old in closed if old.closed_by == key and old.status == "superseded"]
    weight = max(one.weight for one in own) or _UNRATED[point.kind] * (1 + stack.importance) / 2
    odds = min(weight, _SURE) / (1 - min(weight, _SURE)) * _KIND.get(point.kind, 1)
    odds *= (1 + sources.messages[key].reactions) ** _REACTIONS
    odds *= (1 + sources.repliers.get(key, 0)) ** _REPLIERS
    odds *= max(1, len(stack.participants) / 2) ** _PEOPLE
    if replaced:
        odds *= _REVERSAL
    if point.status != "current":
        odds *= _OVERTAKEN
    if sources.messages[key].is_resolved and point.kind in ("answer", "outcome"):
        odds *= _RESOLVED
    if not quoting.stands_alone(f"{shown.question} {shown.text}"):
        odds *= _MUTE
    elif not quoting.stands_alone(shown.text) or quoting.trails_off(shown.text):
        odds *= _TERSE
    if not replaced and quoting.is_vague(f"{shown.question} {shown.text}"):
        odds *= _VAGUE
    old = _shown(replaced[-1], sources) if replaced else None
    return Line(stack.id, shown, odds, stack.message_count, old)


def _question(
    stack: Candidate, own: Sequence[Point], closed: Sequence[Point], sources: Sources
) -> Point | None:
    """The question or proposal that the message with these points responds to."""
    key = own[0].keys[0]
    asked = [message.key for one in own if (message := quoting.raised_in(one, sources.messages))]
    for point in closed:
        is_settled = point.kind == "open_question" and point.closed_by == key
        if point.keys[0] in asked or (is_settled and _reads_as_reply(own, point, sources)):
            return point
    if not asked:
        return None
    known = (point for point in stack.points if point.keys[0] == asked[0])
    return next(known, Point("key_point", quoting.excerpt(sources.messages[asked[0]]), (asked[0],)))


def _reads_as_reply(own: Sequence[Point], question: Point, sources: Sources) -> bool:
    """In a stack of several matters, what closed a question may be about another of them."""
    said, asked = (sources.messages[point.keys[0]] for point in (own[0], question))
    return (
        any(point.kind in ("answer", "key_point") for point in own)
        or said.created_at - asked.created_at <= _PROMPT
        or quoting.shared_words(quoting.excerpt(said), quoting.excerpt(asked)) > 0
    )


def _shown(point: Point, sources: Sources) -> DigestPoint:
    is_earlier = not any(key in sources.covered for key in point.keys)
    text = quoting.widened(point.text, sources.messages[point.keys[0]])
    return replace(DigestPoint.of(point, sources.messages), text=text, is_earlier=is_earlier)
