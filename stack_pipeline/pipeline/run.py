"""One run: its plan, its models and its record. Dagster says which stage is to work when."""

import json
from collections import Counter
from collections.abc import Callable, Collection, Container
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, date, datetime
from itertools import pairwise, takewhile
from uuid import uuid4

from stack_pipeline.core.errors import StacksError, explain
from stack_pipeline.core.records import Usage
from stack_pipeline.pipeline.batch import Batch
from stack_pipeline.pipeline.engine import Engine
from stack_pipeline.pipeline.plan import RESULT_TABLES, STAGES, Plan, made_by, make_plan
from stack_pipeline.pipeline.pool import Pool
from stack_pipeline.pipeline.stages.stage import Stage
from stack_pipeline.store.archive import corrections, identity
from stack_pipeline.store.db.database import Connection, Row
from stack_pipeline.store.queries.stacks import stack_count
from stack_pipeline.store.results import analysis, ledger, runs
from stack_pipeline.store.sharing.secret_keys import note_secret_keys
from stack_pipeline.store.workspace import Workspace


class Run:
    """Use it as a context manager, while holding `workspace.writing()`."""

    plan: Plan  # once it has begun

    def __init__(
        self,
        workspace: Workspace,
        *,
        run_id: str | None = None,
        full: bool = False,
        max_cost: float | None = None,
        stages: Collection[str] = STAGES,
    ) -> None:
        self.workspace, self.full, self.has_begun = workspace, full, False
        name, engine = run_id or str(uuid4()), workspace.settings.engine
        self.record = runs.RunRecord(name, "incremental", "running", engine, datetime.now(UTC))
        self.record.max_cost_usd = max_cost
        self.error: BaseException | None = None
        self.on_progress: Callable[[float], None] = lambda share: None
        self._stages = stages
        self._earlier: runs.RunRecord | None = (
            None  # of the same id, as a backfill takes several runs
        )
        self._later_passes: list[list[date]] = []
        self._engine, self._pool = Engine(workspace, max_cost, rewrites=full), Pool(workspace)
        self._batch: Batch | None = None
        self._next_batch: Batch | None = None
        self._secret_scan: Future[None] | None = None
        self._analysed: set[date] = set()
        self._work_done = 0

    def __enter__(self) -> "Run":
        self.begin()
        return self

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        self.error = self.error or error
        self.end()

    def begin(self) -> None:
        """Make the plan and record the run, unless that is done. Nothing is imported after it."""
        if self.has_begun:
            return
        with self.workspace.database.write() as connection:
            identity.apply_timezone(connection, self.workspace.settings.zone)
        before_ours = set(takewhile(lambda name: name not in self._stages, STAGES))
        self.plan = plan = make_plan(self.workspace, self.full, STAGES.keys() - before_ours)
        self._pending = {name: set(days) for name, days in plan.pending.items()}
        self._work = sum(plan.size(plan.pending[name]) for name in self._stages)
        record, days = self.record, plan.days
        record.first_day, record.last_day = min(days, default=None), max(days, default=None)
        record.new_messages, record.context_messages = plan.new_messages, plan.context_messages
        record.mode = plan.mode
        with self.workspace.database.write() as connection:
            runs.mark_stale(connection)
            self._earlier = runs.find_run(connection, record.id)
            ledger.set_on_hold(connection, False)
            corrections.reanchor_corrections(connection)
            if self.full:
                ledger.drop_former_first_day(connection)
            for stage, first in plan.reopened.items():
                ledger.reopen(connection, first, stage)
            if plan.emptied:
                ledger.drop_days(connection, RESULT_TABLES, plan.emptied)
            self._save(connection)
        self.has_begun = True
        # Most of this work releases the GIL, so Dagster can start meanwhile.
        thread = ThreadPoolExecutor(1)
        self._secret_scan = thread.submit(note_secret_keys, self.workspace.database)
        thread.shutdown(wait=False)

    def work_ahead(self) -> None:
        """Let idle workers start on later days. Call it if the run is to do all its plan."""
        first, *self._later_passes = self.plan.passes()
        self._pool.preload(first, self.plan.size(first))
        self._encode_ahead(first)

    def end(self) -> None:
        """Stop the workers, and record how the run ended."""
        self._pool.close()
        try:
            self._await_secret_scan()
        except Exception as error:
            self.error = self.error or error
            raise
        finally:
            self._record_end()

    def _record_end(self) -> None:
        if not (self.has_begun or self.error):
            return
        record = self.record
        record.error = explain(self.error) if self.error else None
        record.status = "failed" if self.error else "completed"
        record.progress = record.progress if self.error else 1.0
        record.finished_at = datetime.now(UTC)
        # A full disk must not hide the error that it caused; the run then shows as stale.
        tolerated = (StacksError, OSError) if self.error else ()
        with suppress(*tolerated), self.workspace.database.write() as connection:
            record.stacks = stack_count(connection)
            self._save(connection)

    def _save(self, connection: Connection) -> None:
        record = self._current_record()
        runs.save_run(connection, self._earlier.followed_by(record) if self._earlier else record)

    def catch_up(
        self, stage: Stage, last: date, redo_from: date = date.max, reported: Container[date] = ()
    ) -> set[date]:
        """Analyse this one stage's pending days up to `last`, and return them.

        Days from `redo_from` on are analysed even if they are done. The caller is to tell Dagster
        of those in `reported`. It raises if the upstream stage has one of the days still to do.
        """
        self._await_secret_scan()
        waiting = {day for day in self._pending.get(stage.upstream or "", ()) if day <= last}
        if waiting:
            raise StacksError(
                f"{stage.name} cannot be made, as {stage.upstream} is not up to date from "
                f"{min(waiting)} on; materialize it together with its upstream assets"
            )
        pending = self._pending[stage.name]
        again = {day for day in self.plan.archive if redo_from <= day <= last} - pending
        self._work += self.plan.size(again)
        pending |= again
        due = {day for day in pending if day <= last}
        next_pass = next((days for days in self._later_passes if days[0] > last), [])
        for days, upcoming in pairwise([*self.plan.batches(due), next_pass]):
            batch = self._load(days)
            if stage.uses_encodings(self.workspace.settings) and not batch.has_encodings:
                self._pool.encode(batch)
                batch.load_encodings()
                self._encode_ahead(upcoming)
            rows, entries = self._compute(stage, batch)
            entries = [entry | {"reported": entry["day"] in reported} for entry in entries]
            with self.workspace.database.write() as connection:
                analysis.replace_days(connection, days[0], days[-1], rows)
                ledger.replace(connection, stage.name, days[0], days[-1], entries)
                self._save(connection)
            pending.difference_update(days)
            self._analysed.update(days)
        return due

    def _await_secret_scan(self) -> None:
        scan, self._secret_scan = self._secret_scan, None
        if scan:
            scan.result()

    def _load(self, days: list[date]) -> Batch:
        if not (self._batch and self._batch.days == days):
            self._pool.preload(days, self.plan.size(days))
            ahead = self._next_batch
            self._batch = ahead if ahead and ahead.days == days else Batch(self._engine, days)
        return self._batch

    def _encode_ahead(self, days: list[date]) -> None:
        """Have the workers, if these days need any, encode them in their idle time."""
        self._next_batch = None
        if self._pool.is_shared(self.plan.size(days)):
            self._next_batch = Batch(self._engine, days)
            self._pool.encode_ahead(self._next_batch)

    def _compute(self, stage: Stage, batch: Batch) -> tuple[dict[str, list[Row]], list[Row]]:
        """The stage's new rows by table, and its entries for the ledger."""
        rows: dict[str, list[Row]] = {table: [] for table in stage.tables}
        counts: dict[date, Counter[str]] = {}
        before = replace(self._engine.usage)
        for result in stage.combine(batch, self._pool.analyse(stage, batch)):
            for table, own in result.rows.items():
                rows[table] += [row | {"day": result.day} for row in own]
            if result.day not in counts:
                self._work_done += self.plan.size([result.day])
                self.record.progress = self._work_done / self._work
                self.on_progress(self.record.progress)
            spent, before = _spent(before, self._engine.usage), replace(self._engine.usage)
            counts.setdefault(result.day, Counter()).update(result.counts | spent)
        version, settings = self.plan.versions[stage.name], self.workspace.settings
        return rows, [
            {"stage": stage.name, "day": day, "input": self.plan.archive[day].input}
            | {"settings": made_by(stage.name, version, day, settings)}
            | {"fallbacks": own["fallbacks"], "metadata": json.dumps(own)}
            for day, own in counts.items()
        ]

    def _current_record(self) -> runs.RunRecord:
        record, usage = self.record, self._engine.usage
        record.input_tokens, record.output_tokens = usage.input_tokens, usage.output_tokens
        record.cost_usd, record.fallbacks = round(usage.cost_usd, 6), usage.fallbacks
        record.fallback_cause = usage.fallback_cause or None
        record.days = sum(
            not any(day in self._pending[name] for name in self._stages) for day in self._analysed
        )
        if record.first_day is None and self._analysed:
            record.first_day, record.last_day = min(self._analysed), max(self._analysed)
        return record


def _spent(before: Usage, after: Usage) -> dict[str, int]:
    names = ("requests", "fallbacks", "input_tokens", "output_tokens", "cost_usd")
    if before == after:
        return {}
    return {name: round(getattr(after, name) - getattr(before, name), 6) for name in names}
