"""What every stage's asset does: catch up, check, and tell Dagster numbers but never chat."""

import re
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from typing import Any

import dagster as dg
from dagster_duckdb import DuckDBResource

from stack_pipeline.core.errors import StacksError
from stack_pipeline.defs.checks import check_results
from stack_pipeline.defs.resources import LAUNCHER_TAG
from stack_pipeline.llm.consent import PAID_REANALYSIS_NOTICE
from stack_pipeline.pipeline.plan import make_plan
from stack_pipeline.pipeline.run import SPENDING, Run
from stack_pipeline.pipeline.stages.stage import Stage
from stack_pipeline.store.results import ledger

_FRAME = re.compile(r'^  File ".*", line \d+, in \S+$', re.MULTILINE)


def materialize(
    stage: Stage, context: dg.AssetExecutionContext, run: Run, duckdb: DuckDBResource
) -> dg.MaterializeResult[Any]:
    """Analyse the stage's named days, after its own pending days before them."""
    first, last = named_days(context)
    redo_from = date.max if LAUNCHER_TAG in context.run.tags else first
    # `full` from the UI means every day. A command gets there by itself, run after run.
    until = date.max if run.full and LAUNCHER_TAG not in context.run.tags else last
    with redacting_errors(run):
        _check_spending_consent(run)
        run.begin()
        named = {day for day in run.plan.archive if first <= day <= last}
        days = run.catch_up(stage, until, redo_from, reported=named)
        with duckdb.get_connection() as connection:
            counts = ledger.counts(connection, stage.name, first, last)
            checks = check_results(connection, stage.name, {first, last, *days})
        if done_before := named - days:
            with run.workspace.database.write() as connection:
                ledger.mark_reported(connection, stage.name, done_before)
    context.log.info(f"Days analysed: {len(days):,}. Messages: {run.plan.size(days):,}.")
    if not all(check.passed for check in checks):
        run.error = StacksError(f"a check of {stage.name} failed; `stacks run --full` rebuilds it")
    for day, own in counts.items():
        context.add_asset_metadata(own, partition_key=day.isoformat())
    if run.record.input_tokens:  # In total, as a run also pays for days that it does not name.
        spent = {f"stacks/{name}": str(getattr(run.record, name)) for name in SPENDING}
        context.instance.add_run_tags(run.record.id, spent)
    return dg.MaterializeResult(
        data_version=dg.DataVersion(run.plan.data_version(stage.name, last)),
        check_results=checks,
        # Else Dagster would take each day of the range to be older than the day before it.
        tags={f"dagster/input_event_pointer/{stage.name}": "NULL"},
    )


def _check_spending_consent(run: Run) -> None:
    """Raise if a run from Dagster would pay for a full re-analysis. Commands ask beforehand."""
    settings = run.workspace.settings
    is_unasked = settings.uses_llm and not (run.has_begun or run.full)
    if is_unasked and make_plan(run.workspace).needs_consent(settings):
        raise StacksError(
            f"{PAID_REANALYSIS_NOTICE} Start it with `stacks run`, or with the option `full`."
        )


def named_days(context: dg.AssetExecutionContext) -> tuple[date, date]:
    first, last = context.partition_key_range
    return date.fromisoformat(first), date.fromisoformat(last)


@contextmanager
def redacting_errors(run: Run) -> Iterator[None]:
    """Store any error in the run's record, and give Dagster only its type and its traceback.

    An error's message can quote the chat, and `forget` cannot purge Dagster's history.
    """
    try:
        yield
    except BaseException as error:
        run.error = run.error or error
        if not isinstance(error, Exception):
            raise
        unquoted = f"{type(error).__name__}; `stacks status` has its message"
        frames = _FRAME.findall("".join(traceback.format_exception(error)))
        failure = dg.Failure(
            str(error) if isinstance(error, StacksError) else unquoted,
            metadata={"traceback": dg.MetadataValue.md("\n".join(["```", *frames, "```"]))},
        )
        try:
            raise failure from None
        finally:
            failure.__context__ = None  # Dagster would store it in spite of `from None`.
