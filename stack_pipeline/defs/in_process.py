"""Executes a run through Dagster in this process, so that it shows in Dagster's UI."""

import sqlite3

import dagster as dg
from sqlalchemy.exc import DatabaseError

from stack_pipeline.core.errors import StacksError
from stack_pipeline.defs.build import build_definitions
from stack_pipeline.defs.home import dagster_home
from stack_pipeline.defs.housekeeping import fail_dead_runs
from stack_pipeline.defs.partitions import days_to_name, range_tags
from stack_pipeline.defs.resources import LAUNCHER_TAG
from stack_pipeline.pipeline.run import Run

_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def execute(run: Run) -> None:
    try:
        _execute(run)
    except (sqlite3.Error, DatabaseError) as error:
        cause = error.orig if isinstance(error, DatabaseError) else error
        raise StacksError(
            f"{run.workspace.dagster_home}: Dagster cannot write its history ({cause}). Check "
            "that the disk has room; this folder holds no results, and may be deleted"
        ) from error


def _execute(run: Run) -> None:
    workspace = run.workspace
    job = build_definitions(workspace).resolve_job_def("analyse")
    with dg.DagsterInstance.from_config(str(dagster_home(workspace))) as instance:
        fail_dead_runs(instance, workspace)
        job.execute_in_process(
            run_config=_QUIET,
            instance=instance,
            run_id=run.record.id,
            resources={"run": dg.ResourceDefinition.hardcoded_resource(run)},
            tags={LAUNCHER_TAG: "command", **range_tags(*days_to_name(run.plan.days))},
        )
