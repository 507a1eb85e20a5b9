"""Puts a workspace's definitions together."""

import warnings

import dagster as dg

from stack_pipeline.defs.assets import GROUP, corrections, daily_assets, daily_digest
from stack_pipeline.defs.automation import daily_schedule, inbox_sensor
from stack_pipeline.defs.connections import connection_asset
from stack_pipeline.defs.housekeeping import housekeeping_sensor
from stack_pipeline.defs.partitions import daily_partitions
from stack_pipeline.defs.resources import Frames, QueuedDuckDB, RunResource
from stack_pipeline.store.workspace import Workspace


def build_definitions(workspace: Workspace) -> dg.Definitions:
    root, duckdb = workspace.root, QueuedDuckDB(database=str(workspace.database.path))
    partitions = daily_partitions(workspace)
    with warnings.catch_warnings():
        # Dagster marks `backfill_policy` as beta, which is nothing that a user can act on.
        warnings.filterwarnings("ignore", "Parameter `backfill_policy`", dg.BetaWarning)
        daily = daily_assets(workspace, partitions)
    connections = [
        connection_asset(name, own.service, GROUP)
        for name, own in workspace.settings.connections.items()
    ]

    class OwnRun(RunResource):
        workspace: str = str(root)  # A default, so that a run's config need not repeat it.

    return dg.Definitions(
        assets=[*connections, *daily, corrections, daily_digest],
        jobs=[
            dg.define_asset_job("analyse", daily),
            dg.define_asset_job("analyse_and_digest", dg.AssetSelection.all()),
        ],
        schedules=[daily_schedule(workspace, partitions)],
        sensors=[inbox_sensor(root, partitions), housekeeping_sensor(root, daily)],
        resources={"run": OwnRun(), "duckdb": duckdb, "frames": Frames(duckdb=duckdb)},
        # The steps of a run share its lock and its loaded models, and DuckDB has one writer.
        executor=dg.in_process_executor,
    )
