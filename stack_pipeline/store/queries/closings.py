"""Decisions that were reversed, questions answered and actions done in another stack.

A stack's summary knows only its own messages. These are matched on reading, so no day's rows
depend on another stack, and a correction or a forgotten message counts at once.
"""

import json
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import asdict, replace
from datetime import date, timedelta
from functools import lru_cache
from typing import NamedTuple

from stack_pipeline.core.records import CLOSED_AS, LooseEnd, Point, PointKind
from stack_pipeline.store.db.database import Connection, stored_json
from stack_pipeline.store.readers.ticks import Ticks

_REACH: dict[PointKind, timedelta] = {
    "decision": timedelta(days=60),
    "action": timedelta(days=30),
    "open_question": timedelta(days=7),
}
_FARTHEST = max(_REACH.values())
_TRIED_FOR_A_WORD = 50  # later points, so that one costs the same however many there are
# Stacks share no context, so it takes this many stems, and this share of the shorter point's.
_FEWEST_NEARBY, _FEWEST_ELSEWHERE, _LEAST_SHARE = 2, 3, 0.4


class _Row(NamedTuple):
    stack_id: str
    day: date
    end: LooseEnd


class Closings:
    """Of these stacks' points by any other stack's as known at the end of a day, or by a tick."""

    def __init__(
        self, connection: Connection, stacks: Collection[str], until: date = date.max
    ) -> None:
        self._ticks = Ticks(connection)
        self._closers: dict[tuple[int, PointKind], LooseEnd] = {}
        self._summaries: dict[tuple[str, str], str] = {}
        if own := _rows(connection, date.min, until, stacks) if stacks else []:
            last = own[-1].day + min(_FARTHEST, until - own[-1].day)
            for old, new in _matched(own, _rows(connection, own[0].day, last, closing=True)):
                self._closers[old.end.key, old.end.kind] = new.end
                if old.end.kind == "decision":
                    self._summaries[old.stack_id, old.end.line] = new.end.line

    def applied(
        self, stack: str, summary: str, points: Sequence[Point]
    ) -> tuple[str, tuple[Point, ...]]:
        """A stack's line and points as they stand. A line that is a reversed decision gives way."""
        standing = (self.marked(point) for point in points if not self._ticks.is_wrong(point))
        return self._summaries.get((stack, summary), summary), tuple(standing)

    def marked(self, point: Point) -> Point:
        closer = self._closers.get((point.keys[0], point.kind))
        if closer is None or point.status != "current":
            return self._ticks.marked(point)
        return replace(point, status=CLOSED_AS[point.kind], closed_by=closer.key)


def stacks_closed_by(
    connection: Connection, stacks: Collection[str], first: date, last: date
) -> set[str]:
    """The other stacks with a point that one of these closed on these days."""
    if not (later := _rows(connection, first, last, stacks, closing=True)):
        return set()
    reach = max(_REACH[row.end.closes] for row in later if row.end.closes) + timedelta(days=1)
    since = later[0].day - min(reach, later[0].day - date.min)
    return {old.stack_id for old, _ in _matched(_rows(connection, since, later[-1].day), later)}


def loose_ends_json(ends: Iterable[LooseEnd]) -> str | None:
    rows = [asdict(end) for end in ends]
    return stored_json(rows) if rows else None


def _rows(
    connection: Connection,
    first: date,
    last: date,
    stacks: Collection[str] | None = None,
    closing: bool = False,
) -> list[_Row]:
    """In time order. With `closing`, only those that may close another."""
    parameters: list[object] = [first, last, '"closes":"' if closing else ""]
    sql = """SELECT stack_id, day, loose_ends FROM summaries
        WHERE day BETWEEN ? AND ? AND contains(loose_ends, ?)"""
    if stacks is not None:
        parameters.append(json.dumps(list(stacks)))
        sql += " AND stack_id IN (SELECT unnest(?::JSON::VARCHAR[]))"
    rows = (
        _Row(stack, day, end)
        for stack, day, ends in connection.execute(sql, parameters).fetchall()
        for end in _loose_ends(ends)
        if end.closes or not closing
    )
    return sorted(rows, key=lambda row: (row.end.made_at, row.end.key, row.end.kind))


@lru_cache(maxsize=20_000)
def _loose_ends(stored: str) -> tuple[LooseEnd, ...]:
    return tuple(LooseEnd(**fields) for fields in json.loads(stored))


def _matched(earlier: Iterable[_Row], later: Sequence[_Row]) -> Iterator[tuple[_Row, _Row]]:
    """Each earlier point with the first that closes it. Only those with its words are tried."""
    times = [row.end.made_at for row in later]
    places: dict[PointKind | None, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for at, new in enumerate(later):
        for stem in new.end.subject:
            places[new.end.closes][stem].append(at)
    for old in earlier:
        of_its_kind = places[old.end.kind]
        found = [of_its_kind[stem] for stem in old.end.subject if stem in of_its_kind]
        if len(found) < _FEWEST_NEARBY:
            continue
        start = bisect_right(times, old.end.made_at)
        end = bisect_right(times, old.end.made_at + _REACH[old.end.kind].total_seconds())
        tried: list[int] = []
        for own in found:
            first = bisect_left(own, start)
            tried += own[first : min(first + _TRIED_FOR_A_WORD, bisect_left(own, end))]
        shared = Counter(tried) if len(set(tried)) < len(tried) else {}
        for at, count in sorted(shared.items()):
            if later[at].stack_id != old.stack_id and _is_close(old.end, later[at].end, count):
                yield old, later[at]
                break


def _is_close(old: LooseEnd, new: LooseEnd, shared: int) -> bool:
    fewest = _FEWEST_NEARBY if old.conversation_id == new.conversation_id else _FEWEST_ELSEWHERE
    return shared >= max(fewest, _LEAST_SHARE * min(len(old.subject), len(new.subject)))
