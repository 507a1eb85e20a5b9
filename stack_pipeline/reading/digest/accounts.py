"""The accounts that a digest draws on, with reversals followed from one stack to another."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import date

from stack_pipeline.reading.digest.points import Sources, cited_keys
from stack_pipeline.reading.digest.records import ReaderItem
from stack_pipeline.records import Point, PointKind
from stack_pipeline.settings import Settings
from stack_pipeline.store import digest as store
from stack_pipeline.store.database import Connection
from stack_pipeline.store.digest import Period
from stack_pipeline.store.messages import fetch_messages
from stack_pipeline.store.topics import points_from_json
from stack_pipeline.summarising.reversals import overturns_elsewhere, subject, undoes

_STACKS_OF_A_KIND = 40
_SPECIFIC = 3  # stems, with which a point makes sense away from its stack
_DAYS_LOOKED_BACK = 60  # for the decision that a reversal undoes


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
        stacks = list(dict.fromkeys([*leading, *others]))
        self.rows = store.accounts(connection, period, stacks)
        self.points = {stack: points_from_json(self.rows[stack]["points"]) for stack in stacks}
        reversals = [(s, point) for s, point in self._standing("decision") if undoes(point.text)]
        earlier = _decided_before(connection, period, floor, stacks) if reversals else []
        wanted = [point for own in self.points.values() for point in own]
        keys = cited_keys([*wanted, *(point for _, point in earlier)])
        self.sources = Sources(fetch_messages(connection, keys), period, settings.zone)
        for stack, reversal in reversals:
            self._follow(stack, reversal, [*earlier, *self._standing("decision")])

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

    def _follow(self, stack: str, reversal: Point, decisions: list[tuple[str, Point]]) -> None:
        """Mark what it undoes in other stacks, and set that beside it."""
        messages = self.sources.messages
        for other, old in decisions:
            if (
                other != stack
                and {old.keys[0], reversal.keys[0]} <= messages.keys()
                and messages[old.keys[0]].created_at < messages[reversal.keys[0]].created_at
                and overturns_elsewhere(reversal.text, old.text)
            ):
                undone = replace(old, status="superseded", closed_by=reversal.keys[0])
                self.points[stack] += (undone,)
                if other in self.points:
                    self.points[other] = tuple(
                        undone if p == old else p for p in self.points[other]
                    )


def _decided_before(
    connection: Connection, period: Period, floor: float, known: Collection[str]
) -> list[tuple[str, Point]]:
    first = date.fromordinal(max(1, period.first.toordinal() - _DAYS_LOOKED_BACK))
    longer = Period(first, period.last)
    stacks = store.stacks_holding(connection, longer, "decision", floor, 3 * _STACKS_OF_A_KIND)
    rows = store.accounts(connection, longer, [stack for stack in stacks if stack not in known])
    return [
        (stack, point)
        for stack in sorted(rows)
        for point in points_from_json(rows[stack]["points"])
        if point.kind == "decision" and point.status == "current"
    ]
