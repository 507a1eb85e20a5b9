"""Decisions that were reversed in another stack.

A stack's summary knows only its own messages. Reversals between stacks are matched on reading, so
no day's rows depend on another stack, and a correction or a forgotten message counts at once.
"""

import json
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta

from stack_pipeline.analysis.points.decisions import withdrawals
from stack_pipeline.analysis.points.headline import one_line, opens_with
from stack_pipeline.analysis.points.reversals import (
    FEWEST_SHARED,
    overturns_elsewhere,
    subject,
    undoes,
)
from stack_pipeline.core.records import Message, Point
from stack_pipeline.store.db.database import Connection, select, stored_time

_REACH = timedelta(days=60)
_TRIED_FOR_A_WORD = 50  # reversals, so that a decision costs the same however many there are
_SHAPE = [
    {
        "key": "BIGINT",
        "text": "VARCHAR",
        "line": "VARCHAR",
        "author": "VARCHAR",
        "made_at": "TIMESTAMP",
        "conversation_id": "VARCHAR",
        "undoes": "BOOLEAN",
        "is_implied": "BOOLEAN",
    }
]
_DECIDED = f"""
    SELECT stack_id, day, unnest(from_json(decided, '{json.dumps(_SHAPE)}'), recursive := true)
    FROM summaries WHERE decided IS NOT NULL AND day BETWEEN $first AND $last
"""
_OF_STACKS = "stack_id IN (SELECT unnest($stacks::JSON::VARCHAR[]))"


@dataclass(frozen=True)
class Decided:
    stack_id: str
    day: date
    key: int
    text: str
    line: str  # that, as a stack's summary
    author: str
    made_at: datetime
    conversation_id: str
    undoes: bool
    is_implied: bool  # "X is off" is in no summary, and is a decision only if it undoes one


class Reversals:
    """Between these stacks and any others, as known at the end of a day."""

    def __init__(
        self, connection: Connection, stacks: Collection[str], until: date = date.max
    ) -> None:
        own = _decided(connection, date.min, until, stacks) if stacks else []
        self._of: dict[int, Decided] = {}
        if own:
            last = own[-1].day + min(_REACH, until - own[-1].day)
            later = _decided(connection, own[0].day, last, only_undoing=True)
            self._of = {old.key: new for old, new in _matched(own, later)}
        implied = _undone_by(connection, [one for one in own if one.is_implied])
        self._implied = list(dict.fromkeys(new for _, new in implied))

    def applied(
        self, stack: str, summary: str, points: Sequence[Point]
    ) -> tuple[str, tuple[Point, ...]]:
        """A stack's summary as it stands. A summary that quotes a reversed decision gives way."""
        for point in points:
            if (new := self._undoing(point)) and opens_with(point.text, summary):
                summary = new.line
        implied = {
            one.key: Point("decision", one.text, (one.key,), one.author)
            for one in self._implied
            if one.stack_id == stack
        }
        kept = (p for p in points if p.kind != "key_point" or p.keys[0] not in implied)
        return summary, tuple(map(self.marked, (*kept, *implied.values())))

    def marked(self, point: Point) -> Point:
        new = self._undoing(point)
        return replace(point, status="superseded", closed_by=new.key) if new else point

    def _undoing(self, point: Point) -> Decided | None:
        is_standing = point.kind == "decision" and point.status == "current"
        return self._of.get(point.keys[0]) if is_standing else None


def stacks_undone_by(
    connection: Connection, stacks: Collection[str], first: date, last: date
) -> set[str]:
    """The other stacks with a decision that one of these reversed on these days."""
    later = _decided(connection, first, last, stacks, only_undoing=True)
    return {old.stack_id for old, _ in _undone_by(connection, later)}


def decided_json(
    points: Iterable[Point], messages: Sequence[Message], line_limit: int
) -> str | None:
    """The `decided` column, from a stack's summary and the messages that the day added to it."""
    stated = {point.keys[0]: point for point in points if point.kind == "decision"}
    implied = withdrawals(message for message in messages if message.key not in stated)
    today = {message.key: message for message in messages}
    rows = [
        {
            "key": point.keys[0],
            "text": point.text,
            "line": one_line(point.text, line_limit),
            "author": point.author,
            "made_at": stored_time(cited[0].created_at).isoformat(),
            "conversation_id": cited[0].conversation_id,
            "undoes": undoes(point.text),
            "is_implied": point.keys[0] not in stated,
        }
        for point in (*stated.values(), *implied)
        if (cited := [today[key] for key in point.keys if key in today])
    ]
    return json.dumps(rows, ensure_ascii=False, separators=(",", ":")) if rows else None


def _undone_by(connection: Connection, later: Sequence[Decided]) -> list[tuple[Decided, Decided]]:
    if not later:
        return []
    since = later[0].day - min(_REACH, later[0].day - date.min)
    stated = (one for one in _decided(connection, since, later[-1].day) if not one.is_implied)
    return list(_matched(stated, later))


def _decided(
    connection: Connection,
    first: date,
    last: date,
    stacks: Collection[str] | None = None,
    only_undoing: bool = False,
) -> list[Decided]:
    """In time order."""
    parameters: dict[str, object] = {"first": first, "last": last}
    conditions = ["undoes" if only_undoing else "true"]
    if stacks is not None:
        parameters["stacks"] = json.dumps(list(stacks))
        conditions.append(_OF_STACKS)
    sql = f"FROM ({_DECIDED}) WHERE {' AND '.join(conditions)} ORDER BY day, made_at, key"
    return [Decided(**row) for row in select(connection, sql, parameters)]


def _matched(
    earlier: Iterable[Decided], later: Sequence[Decided]
) -> Iterator[tuple[Decided, Decided]]:
    """Each earlier decision with the first that undoes it. Only those with its words are tried."""
    places: dict[str, list[int]] = defaultdict(list)
    for at, new in enumerate(later):
        for stem in subject(new.text):
            places[stem].append(at)
    for old in earlier if later else ():
        start = bisect_right(later, old.made_at, key=lambda new: new.made_at)
        end = bisect_right(later, _REACH, key=lambda new: new.made_at - old.made_at)
        shared: Counter[int] = Counter()
        for own in (places[stem] for stem in subject(old.text)):
            first = bisect_left(own, start)
            shared.update(own[first : min(first + _TRIED_FOR_A_WORD, bisect_left(own, end))])
        for new in (later[at] for at in sorted(shared) if shared[at] >= FEWEST_SHARED):
            is_near = new.conversation_id == old.conversation_id
            if new.stack_id != old.stack_id and overturns_elsewhere(new.text, old.text, is_near):
                yield old, new
                break
