"""One run: takes pending days through the stages in batches, and keeps the run's record."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from datetime import UTC, date, datetime, timedelta
from uuid import uuid4

from stack_pipeline.core.errors import StacksError, explain
from stack_pipeline.core.records import Usage
from stack_pipeline.pipeline.batch import Batch
from stack_pipeline.pipeline.engine import Engine
from stack_pipeline.pipeline.plan import STAGES, make_plan, settings_hashes, with_upstream
from stack_pipeline.pipeline.second_core import FINISHING_STAGES, SecondCore
from stack_pipeline.pipeline.stages.stage import Stage
from stack_pipeline.pipeline.step import Step
from stack_pipeline.store.archive import corrections
from stack_pipeline.store.archive import identity as archive
from stack_pipeline.store.queries.stacks import stack_count
from stack_pipeline.store.results import ledger, runs
from stack_pipeline.store.workspace import Workspace

# Light days share a transaction up to this many messages, which also bounds memory.
BATCH_MESSAGES = 8000


class Run:
    """Use it as a context manager, while holding `workspace.writing()`."""

    def __init__(
        self,
        workspace: Workspace,
        *,
        run_id: str | None = None,
        full: bool = False,
        max_cost: float | None = None,
        stages: Iterable[str] = STAGES,
    ) -> None:
        self.workspace = workspace
        with workspace.database.write() as connection:
            archive.apply_timezone(connection, workspace.settings.zone)
        self.plan = plan = make_plan(workspace, full)
        self.record = runs.RunRecord(
            id=run_id or str(uuid4()),
            mode=plan.mode,
            status="running",
            engine=workspace.settings.engine,
            started_at=datetime.now(UTC),
            first_day=min(plan.days, default=None),
            last_day=max(plan.days, default=None),
            new_messages=plan.new_messages,
            context_messages=plan.context_messages,
            max_cost_usd=max_cost,
        )
        self.on_progress: Callable[[float], None] = lambda share: None
        self._stages = with_upstream(stages)
        self._pending = {name: set(days) for name, days in plan.pending.items()}
        self._versions = settings_hashes(workspace.settings)
        self._engine = Engine(workspace, max_cost)
        self._batch: Batch | None = None
        self._analysed: set[date] = set()
        self._work = sum(self._size(self._pending[stage.name]) for stage in self._stages)
        self._work_done = 0
        self._reported: list[tuple[str, date]] = []

    def __enter__(self) -> "Run":
        with self.workspace.database.write() as connection:
            runs.mark_stale(connection)
            corrections.pass_to_heirs(connection)
            if self.plan.reopen_from:
                ledger.reopen(connection, self.plan.reopen_from)
            if self.plan.emptied:
                tables = [table for stage in STAGES.values() for table in stage.tables]
                ledger.drop_days(connection, tables, self.plan.emptied)
            runs.save_run(connection, self.record)
        return self

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        record = self._current_record()
        record.error = record.error or (explain(error) if error else None)
        record.status = "failed" if record.error else "completed"
        record.progress = record.progress if record.error else 1.0
        record.finished_at = datetime.now(UTC)
        # A full disk must not hide the error that it caused; the run then shows as stale.
        tolerated = (StacksError, OSError) if record.error else ()
        with suppress(*tolerated), self.workspace.database.write() as connection:
            ledger.mark_reported(connection, self._reported)
            record.stacks = stack_count(connection)
            runs.save_run(connection, record)

    def materialize(self, name: str, first: date, last: date, redo: bool = False) -> None:
        """Bring one stage up to date for these days, after any pending day before them."""
        end = last + timedelta(days=1)
        # A cost cap must leave finished days, so with Claude no day waits between its stages.
        is_paid = self.workspace.settings.uses_llm and not redo
        with self._noting_failure():
            self._catch_up(self._stages, date.min, end if is_paid else first)
            if redo:
                days = {day for day in self.plan.archive if first <= day <= last}
                self._work += self._size(days - self._pending[name])
                self._pending[name] |= days
            self._catch_up(with_upstream([name]), first, end)

    def note_reported(self, name: str, days: Iterable[date]) -> None:
        """These days are in Dagster's event log, so the sensor need not report them."""
        self._reported += [(name, day) for day in days]

    @property
    def span(self) -> tuple[date, date] | None:
        """The first and last day that this run has analysed so far."""
        return (min(self._analysed), max(self._analysed)) if self._analysed else None

    def _catch_up(self, stages: Sequence[Stage], first: date, end: date) -> None:
        # Each batch goes through all its stages, so a long run's results can be read as they come.
        with self._second_core(stages, first, end) as second:
            for days in self._batches(stages, first, end):
                inputs = {day: self.plan.archive[day].input for day in days}
                for name in (s.name for s in stages if self._pending[s.name].intersection(days)):
                    step = Step(name, inputs, self._versions[name])
                    if second and name in FINISHING_STAGES:
                        second.give(step)
                    else:
                        self._take(step)
                    self._collect(second, wait=False)
            self._collect(second, wait=True)

    def _second_core(
        self, stages: Sequence[Stage], first: date, end: date
    ) -> AbstractContextManager[SecondCore | None]:
        days = {day for s in stages if s.name in FINISHING_STAGES for day in self._pending[s.name]}
        is_long = self._size(day for day in days if first <= day < end) > BATCH_MESSAGES // 2
        # With Claude the time goes on waiting, and one process must count the money.
        if is_long and (os.cpu_count() or 1) > 1 and not self.workspace.settings.uses_llm:
            return closing(SecondCore(self.workspace))
        return nullcontext()

    def _batches(self, stages: Sequence[Stage], first: date, end: date) -> Iterator[list[date]]:
        days: list[date] = []
        size = 0
        for day, entry in self.plan.archive.items():
            pending = first <= day < end and any(day in self._pending[s.name] for s in stages)
            if days and (not pending or size + entry.message_count > self._batch_limit()):
                yield days
                days, size = [], 0
            if pending:
                days.append(day)
                size += entry.message_count
        if days:
            yield days

    def _batch_limit(self) -> int:
        if self.workspace.settings.uses_llm:
            # A cost cap can stop a batch halfway, so keep it small beside what is published.
            return min(BATCH_MESSAGES, self._work_done // len(self._stages) // 2)
        # One core idles during the first batch and the last, so a run has a dozen if it can.
        messages = self._work // len(self._stages)
        return min(BATCH_MESSAGES, max(messages // 12, BATCH_MESSAGES // 3))

    def _take(self, step: Step) -> None:
        if self._batch is None or self._batch.days != list(step.inputs):
            self._batch = Batch(self.workspace, list(step.inputs), self._engine)
        rows = step.compute(self._batch, lambda: self._usage, lambda day: self._advance([day]))
        with self.workspace.database.write() as connection:
            step.store(connection, rows)
            runs.save_run(connection, self._current_record())
        self._note_stored(step)

    def _collect(self, second: SecondCore | None, wait: bool) -> None:
        for step in second.finished(wait) if second else ():
            self._advance(step.inputs)
            self._note_stored(step)

    def _advance(self, days: Iterable[date]) -> None:
        self._work_done += self._size(days)
        self.record.progress = min(1.0, self._work_done / self._work)
        self.on_progress(self.record.progress)

    def _note_stored(self, step: Step) -> None:
        self._pending[step.stage].difference_update(step.inputs)
        self._analysed.update(step.inputs)

    def _current_record(self) -> runs.RunRecord:
        record, usage = self.record, self._usage
        record.input_tokens, record.output_tokens = usage.input_tokens, usage.output_tokens
        record.cost_usd, record.fallbacks = round(usage.cost_usd, 6), usage.fallbacks
        record.fallback_cause = usage.fallback_cause or None
        record.days = sum(
            not any(day in self._pending[stage.name] for stage in self._stages)
            for day in self._analysed
        )
        if record.first_day is None and self.span:
            record.first_day, record.last_day = self.span
        return record

    @contextmanager
    def _noting_failure(self) -> Iterator[None]:
        # Dagster ends a run's resources without telling them that a step failed.
        try:
            yield
        except BaseException as error:
            self.record.error = self.record.error or explain(error)
            raise

    @property
    def _usage(self) -> Usage:
        return self._engine.usage

    def _size(self, days: Iterable[date]) -> int:
        return sum(self.plan.archive[day].message_count for day in days)
