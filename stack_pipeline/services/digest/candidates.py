"""Loads what a digest may show of a period's best stacks."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from zoneinfo import ZoneInfo

from stack_pipeline.core.records import Message, Point
from stack_pipeline.store.archive.messages import fetch_messages
from stack_pipeline.store.db.database import Connection, Row
from stack_pipeline.store.queries import digest as store
from stack_pipeline.store.queries.period import Period
from stack_pipeline.store.queries.point_statuses import PointStatuses, stacks_closed_by
from stack_pipeline.store.queries.points import cited_keys
from stack_pipeline.store.readers.feedback import PointFeedback


@dataclass(frozen=True)
class Candidate:
    """A stack as it stood at the end of the period."""

    id: str
    title: str
    is_titled: bool  # by a person or a language model, and not from its own words
    summary: str
    is_new: bool
    importance: float  # this and the next four cover the period alone
    message_count: int
    participants: tuple[str, ...]
    conversations: tuple[str, ...]
    top_message: Message  # the one with the most reactions, or else the longest
    points: tuple[Point, ...]  # its own, in time order
    closed: tuple[Point, ...]  # those of other stacks that its messages closed


@dataclass(frozen=True)
class Sources:
    """The messages that the candidates' points cite."""

    messages: Mapping[int, Message]
    covered: Collection[int]  # those of the period
    wrong: Collection[int]  # the messages that state nothing but what a reader marked as wrong


def load_candidates(
    connection: Connection, period: Period, zone: ZoneInfo, ranked: Sequence[Row]
) -> tuple[list[Candidate], Sources]:
    """Return a candidate for each row of `rank_stacks`, in order, and the messages they cite."""
    ids = [rank["stack_id"] for rank in ranked]
    rows = store.latest_summaries(connection, period.last, ids)
    statuses = PointStatuses(connection, ids, period.last)
    current = {
        id_: statuses.update_stack(id_, row["summary"], row["points"]) for id_, row in rows.items()
    }
    elsewhere = _closed_elsewhere(connection, period, ids)
    activity = store.stack_activity(connection, period, ids)
    top_messages = store.top_messages(connection, period, ids)
    keys = cited_keys([*(point for _, own in current.values() for point in own), *elsewhere])
    messages = fetch_messages(connection, [*keys, *top_messages.values()])
    if period.arrivals:
        known = store.stacks_read_before(connection, period.arrivals, ids)
    else:
        known = {id_ for id_, row in rows.items() if row["began"] < period.first}

    def candidate(id_: str, rank: Row) -> Candidate:
        summary, points = current[id_]
        own = [point for point in points if point.keys[0] in messages]
        own.sort(key=lambda point: messages[point.keys[0]].created_at)
        quoted = {point.keys[0] for point in own}
        return Candidate(
            id=id_,
            title=rows[id_]["title"],
            is_titled=rows[id_]["is_titled"],
            summary=summary,
            is_new=id_ not in known,
            importance=rank["importance"],
            message_count=rank["message_count"],
            participants=tuple(dict.fromkeys(activity[id_]["participants"])),
            conversations=tuple(dict.fromkeys(activity[id_]["conversations"])),
            top_message=messages[top_messages[id_]],
            points=tuple(own),
            closed=tuple(p for p in elsewhere if p.closed_by in quoted and p.keys[0] in messages),
        )

    covered = {key for key, message in messages.items() if period.covers(message, zone)}
    # A stack whose messages were deleted since the last run has nothing to quote.
    candidates = [
        candidate(rank["stack_id"], rank) for rank in ranked if rank["stack_id"] in top_messages
    ]
    return candidates, Sources(messages, covered, PointFeedback(connection).discredited_keys())


def _closed_elsewhere(connection: Connection, period: Period, ids: Collection[str]) -> list[Point]:
    """Return the points of other stacks, active or not, that these stacks may have closed."""
    if not (others := stacks_closed_by(connection, ids, period)):
        return []
    rows = store.latest_summaries(connection, period.last, others)
    points = [point for id_ in sorted(rows) for point in rows[id_]["points"]]
    standing = (point for point in points if point.status == "current")
    marked = map(PointStatuses(connection, others, period.last).update_point, standing)
    return [point for point in marked if point.status != "current"]
