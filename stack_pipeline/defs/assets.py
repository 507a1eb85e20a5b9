"""The assets: the archive and the corrections, one for each stage, and the daily digest."""

from collections.abc import Callable, Iterator
from typing import Any

import dagster as dg
from dagster_duckdb import DuckDBResource

from stack_pipeline.defs.checks import check_specs
from stack_pipeline.defs.connections import connection_key, sync_new_connections
from stack_pipeline.defs.materializing import (
    materialize,
    named_days,
    redacting_errors,
)
from stack_pipeline.defs.partitions import today_in
from stack_pipeline.ingest.importing import import_inbox
from stack_pipeline.pipeline.plan import STAGES, make_plan, stage_versions
from stack_pipeline.pipeline.run import Run
from stack_pipeline.store.db.database import column_types
from stack_pipeline.store.workspace import Workspace

Context = dg.AssetExecutionContext
CurrentRun = dg.ResourceParam[Run]
Result = Iterator[dg.MaterializeResult[Any]]

GROUP = "chat"  # One for all, as the UI folds the graph away when there are several.
_PREVIOUS_DAY = dg.TimeWindowPartitionMapping(start_offset=-1, end_offset=-1)

corrections = dg.AssetSpec(
    "corrections",
    description="The user's renames, mutes, merges and moves. Each takes effect when it is made.",
    group_name=GROUP,
    kinds={"duckdb"},
).with_io_manager_key("frames")


def daily_assets(
    workspace: Workspace, partitions: dg.DailyPartitionsDefinition
) -> list[dg.AssetsDefinition]:
    """The assets that have a partition for each of this workspace's days."""
    versions = stage_versions(workspace.settings)
    with workspace.database.read() as connection:
        names = ("archive", *STAGES)
        columns_of = {name: column_types(connection, f"assets.{name}") for name in names}

    def daily_asset(
        *upstream: str | dg.AssetKey, previous_day: bool = False
    ) -> Callable[[Callable[..., Result]], dg.AssetsDefinition]:
        def define(compute: Callable[..., Result]) -> dg.AssetsDefinition:
            name = compute.__name__
            columns = [dg.TableColumn(*column) for column in columns_of[name]]
            own = [dg.AssetDep(name, partition_mapping=_PREVIOUS_DAY)] if previous_day else []
            return dg.asset(
                deps=[*upstream, *own],
                partitions_def=partitions,
                backfill_policy=dg.BackfillPolicy.single_run(),
                code_version=versions.get(name),
                check_specs=check_specs(name),
                io_manager_key="frames",
                group_name=GROUP,
                kinds={"duckdb"},
                metadata={
                    "dagster/table_name": f"assets.{name}",
                    "dagster/column_schema": dg.TableSchema(columns),
                },
            )(compute)

        return define

    @daily_asset(*map(connection_key, workspace.settings.connections))
    def archive(context: Context, run: CurrentRun) -> Result:
        """The imported messages. Materializing it imports what waits in the inbox."""
        with redacting_errors(run):
            if context.job_name == "analyse_and_digest" and not context.run.asset_selection:
                sync_new_connections(run)
            if not run.has_begun:  # `stacks run` has imported before it asked about the cost.
                context.log.info(f"Inbox: {import_inbox(run.workspace).describe()}")
            plan = run.plan if run.has_begun else make_plan(run.workspace)
            version = plan.data_version("archive", named_days(context)[1])
        yield dg.MaterializeResult(data_version=dg.DataVersion(version))

    @daily_asset("archive")
    def raw_messages(context: Context, run: CurrentRun, duckdb: DuckDBResource) -> Result:
        """The day's messages, each tied to the one that the source says it answers or follows."""
        yield materialize(STAGES["raw_messages"], context, run, duckdb)

    @daily_asset("raw_messages", previous_day=True)
    def atomic_units(context: Context, run: CurrentRun, duckdb: DuckDBResource) -> Result:
        """Runs of messages that the fixed rules join: thread, closeness, thanks and late reply."""
        yield materialize(STAGES["atomic_units"], context, run, duckdb)

    @daily_asset("atomic_units", previous_day=True)
    def validated_units(context: Context, run: CurrentRun, duckdb: DuckDBResource) -> Result:
        """Coherent exchanges: the atomic units kept, split or merged, each with its reason."""
        yield materialize(STAGES["validated_units"], context, run, duckdb)

    @daily_asset("validated_units", previous_day=True)
    def stacks(context: Context, run: CurrentRun, duckdb: DuckDBResource) -> Result:
        """Topics: validated units about the same thing, across days and conversations."""
        yield materialize(STAGES["stacks"], context, run, duckdb)

    @daily_asset("stacks", "corrections", previous_day=True)
    def summaries(context: Context, run: CurrentRun, duckdb: DuckDBResource) -> Result:
        """For each stack that the day touched: its title, what is new, and its cited points."""
        yield materialize(STAGES["summaries"], context, run, duckdb)

    @daily_asset("stacks", previous_day=True)
    def episodes(context: Context, run: CurrentRun, duckdb: DuckDBResource) -> Result:
        """Stretches of one conversation between two breaks or changes of subject."""
        yield materialize(STAGES["episodes"], context, run, duckdb)

    @daily_asset("validated_units")
    def search_index(context: Context, run: CurrentRun, duckdb: DuckDBResource) -> Result:
        """The words and meaning of every message, for search, ask and decide."""
        yield materialize(STAGES["search_index"], context, run, duckdb)

    units = [atomic_units, validated_units]
    return [archive, raw_messages, *units, stacks, summaries, episodes, search_index]


@dg.asset(
    group_name=GROUP, deps=[dg.AssetDep("summaries", partition_mapping=dg.LastPartitionMapping())]
)
def daily_digest(run: CurrentRun) -> Result:
    """The digest as Markdown and HTML in the workspace, and posted to each recipient."""
    from stack_pipeline.services.delivery.files import write_digests
    from stack_pipeline.services.delivery.posting import post_digests, raise_failures
    from stack_pipeline.services.sharing import access_of

    with redacting_errors(run):
        today = today_in(run.workspace)
        paths = write_digests(run.workspace, today)
        reports = post_digests(run.workspace, unfinished=today)
        raise_failures(reports)
        withheld = {one.name: one.withheld for one in reports}
        withheld["digests/"] = len(access_of(run.workspace, "digests").withheld)
    files = {path.suffix[1:]: dg.MetadataValue.path(path) for path in paths}
    yield dg.MaterializeResult(
        metadata={
            **files,
            "posts": sum(one.posts for one in reports),
            "conversations withheld": withheld,
        }
    )
