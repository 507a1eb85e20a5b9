"""Puts a workspace's definitions together."""

import dagster as dg

from stack_pipeline.defs.assets import daily_digest, stage_assets
from stack_pipeline.defs.automation import daily_schedule, inbox_sensor
from stack_pipeline.defs.housekeeping import housekeeping_sensor
from stack_pipeline.defs.partitions import daily_partitions
from stack_pipeline.defs.resources import QueuedDuckDB, run_resource
from stack_pipeline.store.workspace import Workspace


def build_definitions(workspace: Workspace) -> dg.Definitions:
    partitions = daily_partitions(workspace)
    analysis = stage_assets(workspace, partitions)
    return dg.Definitions(
        assets=[*analysis, daily_digest],
        jobs=[
            dg.define_asset_job("analyse", analysis),
            dg.define_asset_job("analyse_and_digest", dg.AssetSelection.all()),
        ],
        schedules=[daily_schedule(workspace, partitions)],
        sensors=[inbox_sensor(workspace.root, partitions), housekeeping_sensor(workspace.root)],
        resources={
            "run": run_resource(workspace.root),
            "duckdb": QueuedDuckDB(database=str(workspace.database.path)),
        },
        # The steps of a run share its lock and its loaded models, and DuckDB has one writer.
        executor=dg.in_process_executor,
    )
