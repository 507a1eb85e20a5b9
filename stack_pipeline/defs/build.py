"""Puts a workspace's definitions together."""

import warnings

import dagster as dg

from stack_pipeline.defs.assets import corrections, daily_assets, daily_digest
from stack_pipeline.defs.automation.housekeeping import housekeeping_sensor
from stack_pipeline.defs.automation.inbox import inbox_sensor
from stack_pipeline.defs.automation.morning import daily_schedule, morning_sensor
from stack_pipeline.defs.jobs import ANALYSE, DELIVER, FETCH
from stack_pipeline.defs.partitions import daily_partitions
from stack_pipeline.defs.resources import Frames, QueuedDuckDB, RunResource
from stack_pipeline.defs.sources import source_assets
from stack_pipeline.store.workspace import Workspace


def build_definitions(workspace: Workspace) -> dg.Definitions:
    root, duckdb = workspace.root, QueuedDuckDB(database=str(workspace.database.path))
    partitions = daily_partitions(workspace)
    with warnings.catch_warnings():
        # Dagster marks `backfill_policy` as beta, which is nothing that a user can act on.
        warnings.filterwarnings("ignore", "Parameter `backfill_policy`", dg.BetaWarning)
        daily = daily_assets(workspace, partitions)
    *connections, archive = source_assets(workspace)
    # Each names its assets, so that those which a user merges in never run beside ours.
    fetch = dg.define_asset_job(FETCH, [*connections, archive], description="Brings chat in.")
    analyse = dg.define_asset_job(ANALYSE, [archive, *daily], description="Analyses days.")
    deliver = dg.define_asset_job(DELIVER, [daily_digest], description="Posts the digest.")

    class OwnRun(RunResource):
        workspace: str = str(root)  # A default, so that a run's config need not repeat it.

    return dg.Definitions(
        assets=[*connections, archive, *daily, corrections, daily_digest],
        jobs=[fetch, analyse, deliver],
        schedules=[daily_schedule(workspace)],
        sensors=[
            morning_sensor(root, [fetch, analyse, deliver]),
            inbox_sensor(root, [fetch, analyse]),
            housekeeping_sensor(root, partitions),
        ],
        resources={"run": OwnRun(), "duckdb": duckdb, "frames": Frames(duckdb=duckdb)},
        # The steps of a run share its lock and its loaded models, and DuckDB has one writer.
        executor=dg.in_process_executor,
    )
