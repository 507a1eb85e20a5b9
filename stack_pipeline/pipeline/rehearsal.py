"""What Claude would cost: the real stages build the real requests, and nothing is sent or kept."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from datetime import date
from itertools import accumulate
from typing import Any

from stack_pipeline.core.records import Link
from stack_pipeline.pipeline.batch import Batch
from stack_pipeline.pipeline.engines.claude.engine import ReviewedEngine
from stack_pipeline.pipeline.engines.claude.estimate import CountingJudge, Estimate
from stack_pipeline.pipeline.engines.local import LocalEngine
from stack_pipeline.pipeline.engines.protocol import Engine
from stack_pipeline.pipeline.plan import Plan
from stack_pipeline.pipeline.stages import atomic_units, stacks, validated_units
from stack_pipeline.pipeline.stages.running_summaries import summaries_before, summarise_day
from stack_pipeline.store.db.database import Row
from stack_pipeline.store.workspace import Workspace

# A longer run is judged by so many evenly spaced stretches, with about this many messages in all.
SAMPLE_MESSAGES = 10_000
_STRETCHES = 8


def estimate(workspace: Workspace, plan: Plan) -> Estimate:
    first, last = min(plan.days), max(plan.days)
    sizes = {day: e.message_count for day, e in plan.archive.items() if first <= day <= last}
    judge = CountingJudge(workspace)
    engine = ReviewedEngine(workspace.settings, LocalEngine(workspace.settings), judge)
    for days, share in _sample(sizes).items():
        judge.weight = share * sum(sizes.values()) / sum(sizes[day] for day in days)
        _Rehearsal(workspace, days, engine).play()
    return judge.estimate()


def _sample(sizes: dict[date, int]) -> dict[tuple[date, ...], float]:
    """Stretches of whole days, each with the share of the messages that it stands for."""
    days, ends = tuple(sizes), list(accumulate(sizes.values()))
    if ends[-1] <= SAMPLE_MESSAGES:
        return {days: 1}
    reach = SAMPLE_MESSAGES / _STRETCHES / 2
    middles = (ends[-1] * (n + 0.5) / _STRETCHES for n in range(_STRETCHES))
    stretches = Counter(
        days[bisect_right(ends, middle - reach) : bisect_right(ends, middle + reach) + 1]
        for middle in middles
    )
    return {stretch: count / _STRETCHES for stretch, count in stretches.items()}


class _Rehearsal(Batch):
    """A batch whose stages hand their rows on in memory."""

    def __init__(self, workspace: Workspace, days: Sequence[date], engine: Engine) -> None:
        super().__init__(workspace, days, lambda: engine)
        self._rows: dict[str, list[Row]] = {}
        past = {message.key for message in self.context + self.parents}
        if past - self.earlier("stacks", "stack_id").keys():
            # The days before are not analysed yet, so play it as if the archive began here.
            self.context, self.parents = [], []

    def play(self) -> None:
        for stage in (atomic_units.STAGE, validated_units.STAGE, stacks.STAGE):
            table = stage.tables[0]
            self._rows[table] = [row for day in stage.analyse(self) for row in day.rows[table]]
        stack_of, links = self.column("stacks", "stack_id"), self.links()
        with self.database.read() as connection:
            accounts = summaries_before(connection, set(stack_of.values()), self.first)
        for day, messages in self.messages.items():
            summarise_day(self.engine, day, messages, stack_of, links, accounts, self.settings)

    def column(self, table: str, name: str) -> dict[int, Any]:
        return {row["key"]: row[name] for row in self._rows[table]}

    def links(self) -> dict[int, Link]:
        return {
            row["key"]: Link(*(row[name] for name in Link.__dataclass_fields__))
            for row in self._rows["validated_units"]
        }
