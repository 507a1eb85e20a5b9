"""What came before the day that a model is writing, and how much of it the model may see."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from datetime import date, timedelta
from functools import cached_property

from stack_pipeline.analysis.points.closing import subject_stems
from stack_pipeline.core.records import CLOSED_AS, Message, StackDay, Summary
from stack_pipeline.llm.tasks.closings import DatedPoint
from stack_pipeline.store.archive.messages import fetch_messages
from stack_pipeline.store.db.database import Database
from stack_pipeline.store.queries.period import Period
from stack_pipeline.store.queries.point_statuses import CLOSING_WINDOW
from stack_pipeline.store.queries.points import matchable_points
from stack_pipeline.store.queries.timeline import messages_before
from stack_pipeline.store.sharing.redaction import Redaction
from stack_pipeline.store.sharing.screen import Screen


class StackHistory:
    """The stored days before `days`, and then each of those days as it is added.

    The stored rows of `days` are about to be replaced, and are not read: those of all stacks, or
    only of `redone` if that is given.
    """

    def __init__(
        self, database: Database, screen: Screen, days: Period, redone: Collection[str] | None
    ) -> None:
        self._database, self._screen, self._days, self._redone = database, screen, days, redone
        self._stored: dict[str, list[Message]] = {}
        self._added: dict[str, list[Message]] = {}
        self._added_points: list[DatedPoint] = []

    def add(self, stack: StackDay, summary: Summary) -> None:
        self._added.setdefault(stack.stack_id, []).extend(stack.messages)
        today = {message.key for message in stack.messages}
        self._added_points += [
            DatedPoint(stack.day, stack.stack_id, subject_stems(point), point)
            for point in summary.points
            if point.keys[0] in today
            and point.likely_kind in CLOSED_AS
            and point.status == "current"
        ]

    def visible(self, stack: StackDay) -> tuple[StackDay, list[Message]] | None:
        """Return the day and the stack's earlier messages, masked; or None if any is withheld.

        The model's summary replaces the whole previous one, so it would lose the withheld part.
        """
        if stack.stack_id not in self._stored:
            with self._database.read() as connection:
                stored = messages_before(connection, stack.stack_id, self._days.first)
            self._stored[stack.stack_id] = stored
        earlier = [*self._stored[stack.stack_id], *self._added.get(stack.stack_id, ())]
        if not all(map(self._screen.shows, (*earlier, *stack.messages))):
            return None
        redaction = Redaction(self._screen, [*earlier, *stack.messages], is_mixed=False)
        previous = stack.previous
        if previous and redaction.masks_any:
            previous = replace(redaction.summary(previous), written_by=previous.written_by)
        masked = [redaction.messages[message.key] for message in (*earlier, *stack.messages)]
        day = replace(stack, messages=masked[len(earlier) :], previous=previous, following={})
        return day, masked[: len(earlier)]

    def visible_messages(self, keys: Iterable[int]) -> dict[int, Message]:
        with self._database.read() as connection:
            found = fetch_messages(connection, keys)
        return {message.key: message for message in self._screen.shown(found.values())}

    def open_points(self, day: date) -> Sequence[DatedPoint]:
        """Return the recent points, up to this day, that were open when their own day ended."""
        return [one for one in (*self._stored_points, *self._added_points) if one.day <= day]

    @cached_property
    def _stored_points(self) -> list[DatedPoint]:
        first, redone = self._days.first, self._redone
        start = first - min(max(CLOSING_WINDOW.values()), first - date.min)
        last = first - timedelta(days=1) if redone is None else self._days.last
        with self._database.read() as connection:
            found = [DatedPoint(**row) for row in matchable_points(connection, Period(start, last))]
        return [one for one in found if one.day < first or one.stack_id not in (redone or ())]
