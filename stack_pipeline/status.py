"""What runs have done, and what the next one would do. Neither changes anything."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date

from stack_pipeline.engines.loading import load_engine
from stack_pipeline.records import Talk
from stack_pipeline.stages.batch import Batch
from stack_pipeline.stages.plan import Plan, make_plan
from stack_pipeline.store.runs import Mode, RunRecord, latest_runs
from stack_pipeline.workspace import Workspace

# Round figures from the speed benchmark, for an estimate.
_START_SECONDS = 5
_MESSAGES_A_SECOND = 1000
_DAYS_READ_AT_ONCE = 30


@dataclass(frozen=True)
class Preview:
    mode: Mode
    engine: str
    days: int
    first_day: date | None
    last_day: date | None
    new_messages: int
    context_messages: int
    seconds: float
    requests: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = 0.0  # None for a model with no known price


def run_history(workspace: Workspace, limit: int = 10) -> list[RunRecord]:
    """The latest runs first. One whose process died shows as stale."""
    # Asked on both sides of the read, or a run that starts or ends meanwhile would look dead.
    alive = workspace.is_being_written()
    with workspace.database.read() as connection:
        records = latest_runs(connection, limit)
    for record in records:
        if record.status == "running" and not alive and not workspace.is_being_written():
            record.status = "stale"
    return records


def preview(workspace: Workspace, full: bool = False) -> Preview:
    plan = make_plan(workspace, full)
    seconds = _START_SECONDS + plan.message_count / _MESSAGES_A_SECOND if plan.days else 0
    spending = {}
    if plan.days and workspace.settings.engine == "claude":
        from stack_pipeline.claude.estimate import estimate

        expected = estimate(workspace, _pending_talks(workspace, plan))
        seconds += expected.seconds
        names = ("requests", "input_tokens", "output_tokens", "cost_usd")
        spending = {name: getattr(expected, name) for name in names}
    return Preview(
        mode=plan.mode,
        engine=workspace.settings.engine,
        days=len(plan.days),
        first_day=min(plan.days, default=None),
        last_day=max(plan.days, default=None),
        new_messages=plan.new_messages,
        context_messages=plan.context_messages,
        seconds=round(seconds),
        **spending,
    )


def _pending_talks(workspace: Workspace, plan: Plan) -> Iterator[list[Talk]]:
    pending = plan.days
    days = [day for day in plan.archive if pending[0] <= day <= pending[-1]]
    for start in range(0, len(days), _DAYS_READ_AT_ONCE):
        some = days[start : start + _DAYS_READ_AT_ONCE]
        batch = Batch(workspace, some, lambda: load_engine(workspace))
        # The units of analysed context let the estimate recognise requests that are paid for.
        atomic_of, unit_of = (
            batch.earlier(table, "unit_id") if start == 0 else {}
            for table in ("atomic_units", "validated_units")
        )
        for talks in batch.talks.values():
            yield [replace(talk, atomic_unit_of=atomic_of, unit_of=unit_of) for talk in talks]
