"""Chooses the few points of a stack that a digest has room for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from zoneinfo import ZoneInfo

from stack_pipeline.analysis.points.cues import DEADLINE
from stack_pipeline.analysis.points.headline import opens_with
from stack_pipeline.core.records import Message, Point
from stack_pipeline.services.digest.records import Citation, DigestPoint
from stack_pipeline.store.queries.digest import Period
from stack_pipeline.store.queries.stacks import cited_keys

POINTS_A_TOPIC = 3


@dataclass(frozen=True)
class Sources:
    """The messages that points cite, and the period that they are judged against."""

    messages: Mapping[int, Message]
    period: Period
    zone: ZoneInfo

    def covers(self, message: Message) -> bool:
        if self.period.arrivals:
            return message.arrival in self.period.arrivals
        return message.created_at.astimezone(self.zone).date() >= self.period.first

    def is_fresh(self, point: Point) -> bool:
        """Whether it was made, agreed to or overturned in the period."""
        keys = cited_keys([point]) if point.status == "superseded" else point.keys
        found = [self.messages[key] for key in keys if key in self.messages]
        return point.keys[0] in self.messages and any(map(self.covers, found))

    def cite(self, point: Point) -> DigestPoint:
        cited = tuple(Citation.of(self.messages[key]) for key in point.keys if key in self.messages)
        closer = self.messages.get(point.closed_by or 0) if point.status == "superseded" else None
        successor = Citation.of(closer) if closer else None
        return DigestPoint(point.kind, point.text, cited, point.owner, point.status, successor)


def choose_points(
    points: Sequence[Point], sources: Sources, is_new: bool, news: str
) -> tuple[tuple[DigestPoint, ...], int]:
    """The period's most telling points in time order, and how many others it has."""
    if is_new and points and points[0].status == "answered":  # its answer is nothing without it
        points = [replace(points[0], kind="key_point", status="current"), *points[1:]]
    fresh = [point for point in points if point.status != "answered" and sources.is_fresh(point)]
    fresh.sort(key=lambda point: sources.messages[point.keys[0]].created_at)

    def latest(kind: str) -> list[Point]:
        return [p for p in reversed(fresh) if p.kind == kind and p.status == "current"]

    decisions, questions, actions = latest("decision"), latest("open_question"), latest("action")
    actions.sort(key=lambda point: not _is_assigned(point))
    key_points = sorted(latest("key_point"), key=lambda point: not opens_with(point.text, news))
    # A new topic needs its opening to make sense; an old one needs its latest turn.
    lead = [point for point in fresh if point.status == "current"][:1] if is_new else key_points[:1]
    turn = [] if decisions else key_points[:1]
    wanted = [*decisions[:2], *lead, *turn, *questions[:1], *actions[:1], *decisions]
    wanted += [*([] if decisions else key_points), *actions, *questions]
    chosen = list(dict.fromkeys(wanted))[:POINTS_A_TOPIC]
    # A reversal makes sense only beside what it reversed, so that comes on top of the allowance.
    reversed_ = [point for point in fresh if point.status == "superseded"]
    shown_keys = set(cited_keys(chosen))
    chosen += ([point for point in reversed_ if point.closed_by in shown_keys] or reversed_)[-1:]
    shown = tuple(sources.cite(point) for point in fresh if point in chosen)
    return shown, len(fresh) - len(shown)


def _is_assigned(action: Point) -> bool:
    """Work that was asked for or has a date matters to others more than a passing promise."""
    return action.owner != action.author or bool(DEADLINE.search(action.text.lower()))
