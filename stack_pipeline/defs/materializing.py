"""What every stage's asset does: catch up, check, and tell Dagster numbers but never chat."""

from datetime import date, timedelta
from typing import Any

import dagster as dg
from dagster_duckdb import DuckDBResource

from stack_pipeline.core.errors import StacksError
from stack_pipeline.defs.checks import check_results
from stack_pipeline.defs.jobs import HOUSEKEEPING
from stack_pipeline.defs.redaction import redacting_errors
from stack_pipeline.defs.resources import LAUNCHER_TAG, Session
from stack_pipeline.llm.consent import PAID_REANALYSIS_NOTICE
from stack_pipeline.pipeline.plan import make_plan
from stack_pipeline.pipeline.run import Run
from stack_pipeline.pipeline.stages.stage import Stage
from stack_pipeline.store.results import ledger
from stack_pipeline.store.results.frames import row_counts


def materialize(
    stage: Stage, context: dg.AssetExecutionContext, session: Session, duckdb: DuckDBResource
) -> dg.MaterializeResult[Any]:
    """Analyse the stage's named days, after its own pending days before them, and report them."""
    named = [date.fromisoformat(key) for key in context.partition_keys]
    first, last, launcher = named[0], named[-1], context.run.tags.get(LAUNCHER_TAG)
    with redacting_errors(session):
        if launcher == HOUSEKEEPING:
            # It holds no lock, so an import may have made some of its days pending again.
            pending = make_plan(session.workspace).pending[stage.name]
            done = min(pending, default=date.max) - timedelta(days=1)
            analysed, checked = set[date](), {day for day in named if day <= done}
        else:
            analysed = _analyse(stage, session.run(), named, redo=launcher is None)
            checked = {*named, *analysed}
        with duckdb.get_connection() as connection:
            counts = ledger.counts(connection, stage.name, first, last)
            rows = row_counts(connection, stage.name, first, last)
            checks = check_results(connection, stage.name, checked)
        if analysed_before := counts.keys() - analysed:
            with session.workspace.database.write() as connection:
                ledger.mark_reported(connection, stage.name, analysed_before)
    context.log.info(f"Days analysed: {len(analysed):,}.")
    if session.started and not all(check.passed for check in checks):
        failure = f"a check of {stage.name} failed; `stacks run --full` rebuilds it"
        session.started.error = StacksError(failure)
    for day in named:
        numbers = _numbers(rows.get(day, 0), counts.get(day, {}))
        context.add_asset_metadata(numbers, partition_key=day.isoformat())
    return dg.MaterializeResult(
        # A run has one data version for all its days. One that followed the messages would change
        # with the range that is named, and a backfill would leave what comes after it stale.
        data_version=dg.DataVersion(context.assets_def.get_asset_spec().code_version or ""),
        check_results=checks,
        # Dagster takes the days of a range to be made at one moment, so each would be stale for
        # the new day before it. It has no public way to say that they were made in order.
        tags={f"dagster/input_event_pointer/{stage.name}": "NULL"},
    )


def _analyse(stage: Stage, run: Run, named: list[date], redo: bool) -> set[date]:
    """Analyse what is pending up to the last named day, and with `redo` all the named days."""
    _check_spending_consent(run)
    run.begin()
    # `full` from the UI means every day. A command gets there by itself, run after run.
    until = date.max if run.full and redo else named[-1]
    return run.catch_up(stage, until, named[0] if redo else date.max, reported=set(named))


def _numbers(rows: int, counts: dict[str, float]) -> dict[str, float]:
    """Return a day's metadata. The UI plots a name only if it has one type on every day."""
    tokens = {name: counts.get(name, 0) for name in ("input_tokens", "output_tokens")}
    cost = float(counts.get("cost_usd", 0))
    return counts | tokens | {"cost_usd": cost, "dagster/partition_row_count": rows}


def _check_spending_consent(run: Run) -> None:
    """Raise if a run from Dagster would pay for a full re-analysis. Commands ask beforehand."""
    settings = run.workspace.settings
    is_unasked = settings.uses_llm and not (run.has_begun or run.full)
    if is_unasked and make_plan(run.workspace).needs_consent(settings):
        raise StacksError(
            f"{PAID_REANALYSIS_NOTICE} Start it with `stacks run`, or with the option `full`."
        )
