"""One asset for each stage, and the digest that the daily schedule writes."""

import warnings
from collections.abc import Iterator, Mapping
from datetime import date
from typing import Any

import dagster as dg

from stack_pipeline.defs.checks import check_results, check_specs
from stack_pipeline.defs.partitions import today_in
from stack_pipeline.defs.resources import LAUNCHER_TAG
from stack_pipeline.pipeline.plan import STAGES
from stack_pipeline.pipeline.run import Run
from stack_pipeline.pipeline.stages.stage import Stage
from stack_pipeline.store.results import analysis, ledger
from stack_pipeline.store.workspace import Workspace

_GROUP = "chat"  # One for all, as the UI folds the graph away when there are several.
_PREVIOUS_DAY = dg.TimeWindowPartitionMapping(start_offset=-1, end_offset=-1)
_SPENDING = ("input_tokens", "output_tokens", "cost_usd")


def stage_assets(
    workspace: Workspace, partitions: dg.DailyPartitionsDefinition
) -> list[dg.AssetsDefinition]:
    with workspace.database.read() as connection:
        columns = {name: analysis.columns(connection, s.tables[0]) for name, s in STAGES.items()}
    with warnings.catch_warnings():
        # Dagster marks `backfill_policy` as beta, which is nothing that a user can act on.
        warnings.filterwarnings("ignore", "Parameter `backfill_policy`", dg.BetaWarning)
        return [_stage_asset(stage, partitions, columns[name]) for name, stage in STAGES.items()]


def _stage_asset(
    stage: Stage, partitions: dg.DailyPartitionsDefinition, columns: list[tuple[str, str]]
) -> dg.AssetsDefinition:
    deps = [dg.AssetDep(stage.upstream)] if stage.upstream else []
    if stage.needs_previous_day:
        deps.append(dg.AssetDep(stage.name, partition_mapping=_PREVIOUS_DAY))

    @dg.asset(
        name=stage.name,
        description=stage.description,
        group_name=_GROUP,
        kinds={"duckdb"},
        deps=deps,
        partitions_def=partitions,
        backfill_policy=dg.BackfillPolicy.single_run(),
        check_specs=check_specs(stage),
        required_resource_keys={"run", "duckdb"},
        metadata={
            "dagster/table_name": stage.tables[0],
            "dagster/column_schema": dg.TableSchema([dg.TableColumn(*c) for c in columns]),
        },
    )
    def asset(context: dg.AssetExecutionContext) -> Iterator[dg.MaterializeResult[None]]:
        run: Run = context.resources.run
        named = context.partition_key_range
        first, last = date.fromisoformat(named.start), date.fromisoformat(named.end)
        run.materialize(stage.name, first, last, redo=LAUNCHER_TAG not in context.run.tags)
        with context.resources.duckdb.get_connection() as connection:
            days = ledger.metadata(connection, stage.name, first, last)
            checks = check_results(connection, stage, min(first, *(run.span or (first,))), last)
        if not all(check.passed for check in checks):
            run.record.error = f"a check of {stage.name} failed; `stacks run --full` rebuilds it"
        for day, metadata in days.items():
            context.add_asset_metadata(shown(metadata), partition_key=day.isoformat())
        if run.record.input_tokens:  # In total, as a run also pays for days it does not name.
            spent = {f"stacks/{name}": str(getattr(run.record, name)) for name in _SPENDING}
            context.instance.add_run_tags(context.run.run_id, spent)
        run.note_reported(stage.name, days)
        yield dg.MaterializeResult(check_results=checks)

    return asset


def shown(metadata: Mapping[str, Any]) -> dict[str, Any]:
    """Titles and names go in as JSON, which Dagster never renders as Markdown."""
    return {
        name: value if isinstance(value, int | float) else dg.MetadataValue.json(value)
        for name, value in metadata.items()
    }


@dg.asset(
    group_name=_GROUP,
    deps=[dg.AssetDep("summaries", partition_mapping=dg.LastPartitionMapping())],
    required_resource_keys={"run"},
)
def daily_digest(context: dg.AssetExecutionContext) -> dg.MaterializeResult[None]:
    """The digest as Markdown and HTML in the workspace, also posted to any webhook."""
    from stack_pipeline.services.digest.delivery import deliver_digest

    workspace = context.resources.run.workspace
    paths = deliver_digest(workspace, today_in(workspace))
    return dg.MaterializeResult(metadata={p.suffix[1:]: dg.MetadataValue.path(p) for p in paths})
