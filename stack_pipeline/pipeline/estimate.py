"""Estimates a run's cost. The real stages build the real requests, but nothing is sent or kept."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from itertools import accumulate
from typing import Any

from stack_pipeline.core.records import Link
from stack_pipeline.llm.cases import AnswerT, Case, Judge, Results, Task
from stack_pipeline.llm.gateway import Gateway
from stack_pipeline.llm.gateway.prices import cost, price_of
from stack_pipeline.llm.outcomes import TokenCounts
from stack_pipeline.llm.prompt import CHARACTERS_PER_TOKEN, build_prompt
from stack_pipeline.pipeline.batch import Batch
from stack_pipeline.pipeline.engine import Engine
from stack_pipeline.pipeline.plan import Plan
from stack_pipeline.pipeline.stages import atomic_units, stacks, validated_units
from stack_pipeline.pipeline.stages.running_summaries import (
    summaries_before,
    summarise_day,
    written_summaries,
)
from stack_pipeline.store.db.database import Row
from stack_pipeline.store.queries.period import Period
from stack_pipeline.store.workspace import Workspace

# A longer run is estimated from evenly spaced ranges of days, with about this many messages in all.
SAMPLE_MESSAGES = 10_000
_SAMPLE_RANGES = 8
# Round figures from the replays of `benchmarks.written`.
_CITED_SHARE = 0.7  # of the chat's text, in messages that the summaries cite
_REVIEWED_SHARE = 0.3  # and in the review of its units and subjects
_BYTES_PER_TOKEN, _BYTES_AROUND_MESSAGE = 3, 25
_INSTRUCTION_TOKENS, _TOKENS_WRITTEN_PER_MESSAGE, _DIGEST_TOKENS = 4000, 32, 2500
# Assumed, not measured.
_SECONDS_TO_START = 3
_TOKENS_PER_SECOND = 60


@dataclass(frozen=True)
class Estimate:
    requests: int
    input_tokens: int
    output_tokens: int
    cost_usd: float | None  # None if a model has no known price
    seconds: float


class _CountingJudge(Judge):
    """Uses cached answers, and counts the other cases as if the model had changed nothing."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(Gateway(workspace))
        self.weight = 1.0  # how many requests of the whole run each one stands for
        self._tally: dict[str, float] = defaultdict(float)

    def estimate(self) -> Estimate:
        tally = self._tally
        return Estimate(
            requests=round(tally["requests"]),
            input_tokens=round(tally["input"]),
            output_tokens=round(tally["output"]),
            cost_usd=round(tally["dollars"], 6) if not tally["unpriced"] else None,
            seconds=round(tally["seconds"]),
        )

    def _send_batches(self, task: Task[AnswerT], batches: list[list[Case]]) -> Results[AnswerT]:
        concurrent = min(len(batches), self.settings.concurrency)
        for batch in batches:
            prompt = build_prompt(task.request(batch), self.gateway.settings)
            tokens = TokenCounts(
                input=len(prompt.text) // CHARACTERS_PER_TOKEN,
                output=sum(case.usual_reply_tokens for case in batch),
            )
            price, is_checked = price_of(prompt.server.model, self.settings), task.answers_all
            if is_checked:  # The check reads the statements, and the messages that they cite.
                read = int((1 + _CITED_SHARE) * tokens.input) + tokens.output // 2
                tokens = TokenCounts(read, int(1.1 * tokens.output))
            counts = {
                "unpriced": price is None,
                "requests": 1 + is_checked,
                "input": tokens.input,
                "output": tokens.output,
                "dollars": cost(tokens, price),
                "seconds": (_SECONDS_TO_START + tokens.output / _TOKENS_PER_SECOND) / concurrent,
            }
            for name, count in counts.items():
                self._tally[name] += self.weight * count
        return {case: [] for batch in batches for case in batch}


def estimate(workspace: Workspace, plan: Plan, full: bool) -> Estimate:
    """Return the requests, tokens, dollars and seconds that the plan's days would take."""
    first, last = min(plan.days_for_llm(workspace.settings)), max(plan.days)
    sizes = {day: e.message_count for day, e in plan.archive.items() if first <= day <= last}
    engine = Engine(workspace, rewrites=full)
    judge = engine.judge = _CountingJudge(workspace)
    for days, share in _sample_days(sizes).items():
        judge.weight = share * sum(sizes.values()) / sum(sizes[day] for day in days)
        _DryRun(engine, days).analyse()
    return judge.estimate()


def tokens_of_day(messages: int, size: int) -> TokenCounts:
    """Return about what a writer takes for a day of so many messages and bytes, with its digest."""
    chat = (size + _BYTES_AROUND_MESSAGE * messages) // _BYTES_PER_TOKEN
    written = _TOKENS_WRITTEN_PER_MESSAGE * messages + min(_DIGEST_TOKENS, 40 * messages)
    # The summaries and the digest each read the chat, and each check a part of it.
    return TokenCounts(
        _INSTRUCTION_TOKENS + int((2 + 1.5 * _CITED_SHARE + _REVIEWED_SHARE) * chat) + written // 2,
        written,
    )


def _sample_days(sizes: dict[date, int]) -> dict[tuple[date, ...], float]:
    """Return ranges of whole days, each with the share of all messages that it stands for."""
    days, ends = tuple(sizes), list(accumulate(sizes.values()))
    if ends[-1] <= SAMPLE_MESSAGES:
        return {days: 1}
    reach = SAMPLE_MESSAGES / _SAMPLE_RANGES / 2
    middles = (ends[-1] * (n + 0.5) / _SAMPLE_RANGES for n in range(_SAMPLE_RANGES))
    ranges = Counter(
        days[bisect_right(ends, middle - reach) : bisect_right(ends, middle + reach) + 1]
        for middle in middles
    )
    return {days_in_range: count / _SAMPLE_RANGES for days_in_range, count in ranges.items()}


class _DryRun(Batch):
    """A batch whose stages hand their rows on in memory."""

    def __init__(self, engine: Engine, days: Sequence[date]) -> None:
        super().__init__(engine, days)
        self._rows: dict[str, list[Row]] = {}
        past = {message.key for message in self.context + self.parents}
        if past - self.earlier("stacks", "stack_id").keys():
            # The days before are not analysed yet, so analyse it as if the archive began here.
            self.context, self.parents = [], []

    def analyse(self) -> None:
        self.load_encodings()
        self.engine.encodings.of_texts(list(self.texts_to_encode))
        for stage in (atomic_units.STAGE, validated_units.STAGE, stacks.STAGE):
            table = stage.tables[0]
            days = stage.combine(self, stage.analyse(self))
            self._rows[table] = [row for day in days for row in day.rows[table]]
        stack_of, links = self.column("stacks", "stack_id"), self.links
        with self.database.read() as connection:
            latest = summaries_before(connection, set(stack_of.values()), self.first)
        written = written_summaries(self.engine, self.first, self.last)
        writer = self.engine.writer(Period(self.first, self.last))
        for day, messages in self.messages.items():
            summarise_day(writer, day, messages, stack_of, links, latest, written, self.settings)

    def column(self, table: str, name: str) -> dict[int, Any]:
        return {row["key"]: row[name] for row in self._rows[table]}

    @cached_property
    def links(self) -> dict[int, Link]:
        return {
            row["key"]: Link(*(row[name] for name in Link.__dataclass_fields__))
            for row in self._rows["validated_units"]
        }
