"""The summaries that a digest draws on, with reversals followed from one stack to another."""

from collections.abc import Collection, Sequence
from datetime import date

from stack_pipeline.analysis.points.reversals import subject
from stack_pipeline.core.records import Point, PointKind
from stack_pipeline.core.settings import Settings
from stack_pipeline.services.digest.points import Sources
from stack_pipeline.services.digest.records import ReaderItem
from stack_pipeline.store.archive.messages import fetch_messages
from stack_pipeline.store.db.database import Connection
from stack_pipeline.store.queries import digest as store
from stack_pipeline.store.queries.digest import Period
from stack_pipeline.store.queries.reversals import Reversals, stacks_undone_by
from stack_pipeline.store.queries.stacks import cited_keys, points_from_json

_STACKS_OF_A_KIND = 40
_SPECIFIC = 3  # stems, with which a point makes sense away from its stack


class Accounts:
    """Those of the leading stacks, and of the weightiest others with a decision or a question."""

    def __init__(
        self, connection: Connection, period: Period, settings: Settings, leading: Sequence[str]
    ) -> None:
        floor = settings.digest.chatter_below
        others = (
            stack
            for kind in ("decision", "open_question")
            for stack in store.stacks_holding(connection, period, kind, floor, _STACKS_OF_A_KIND)
        )
        undoing = store.stacks_undoing(connection, period, _STACKS_OF_A_KIND)
        stacks = list(dict.fromkeys([*leading, *undoing, *others]))
        self.rows = store.summaries(connection, period, stacks)
        reversals = Reversals(connection, stacks, period.last)
        undone = _reversed_elsewhere(connection, period, stacks)
        self.points: dict[str, tuple[Point, ...]] = {}
        for stack in stacks:
            row, stored = self.rows[stack], points_from_json(self.rows[stack]["points"])
            row["summary"], own = reversals.applied(stack, row["summary"], stored)
            # What a stack's decision undid elsewhere is set beside it.
            decided = {point.keys[0] for point in own if point.kind == "decision"}
            beside = (old for old in undone if old.closed_by in decided)
            self.points[stack] = (*own, *beside)
        keys = cited_keys(point for own in self.points.values() for point in own)
        longest = (row["longest"] for row in self.rows.values() if row["longest"])
        self.sources = Sources(fetch_messages(connection, [*keys, *longest]), period, settings.zone)

    def has_reversal(self, stack: str) -> bool:
        """Whether one of the stack's own decisions replaced another in the period."""
        own = self.points[stack]
        closers = {point.closed_by for point in own if point.status == "superseded"}
        return any(p.keys[0] in closers and self.sources.is_fresh(p) for p in own)

    def loose(
        self, kind: PointKind, in_full: Collection[str], shown: Collection[int], most: int
    ) -> tuple[ReaderItem, ...]:
        """The period's standing points that are not shown yet, the specific ones by choice."""
        found = [
            (stack, point)
            for stack, point in self._standing(kind)
            if point.keys[0] not in shown and self.sources.is_fresh(point)
        ]
        found.sort(key=lambda item: (len(subject(item[1].text)) < _SPECIFIC, item[0] in in_full))
        items = [
            ReaderItem(stack, self.rows[stack]["title"], self.sources.cite(point))
            for stack, point in found[:most]
        ]
        return tuple(sorted(items, key=lambda item: item.point.citations[0].created_at))

    def _standing(self, kind: PointKind) -> list[tuple[str, Point]]:
        return [
            (stack, point)
            for stack, own in self.points.items()
            for point in own
            if point.kind == kind and point.status == "current"
        ]


def _reversed_elsewhere(
    connection: Connection, period: Period, stacks: Collection[str]
) -> list[Point]:
    """The decisions, however long silent their stacks are, that these stacks may have undone."""
    if not (undone := stacks_undone_by(connection, stacks, period.first, period.last)):
        return []
    rows = store.summaries(connection, Period(date.min, period.last), undone)
    points = [point for stack in sorted(rows) for point in points_from_json(rows[stack]["points"])]
    standing = (point for point in points if point.status == "current")
    marked = map(Reversals(connection, undone, period.last).marked, standing)
    return [point for point in marked if point.status == "superseded"]
