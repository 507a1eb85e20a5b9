"""Does a command's run in this process, as one Dagster run for each batch of days."""

import sqlite3

import dagster as dg
from sqlalchemy.exc import DatabaseError

from stack_pipeline.core.errors import StacksError
from stack_pipeline.defs import liveness
from stack_pipeline.defs.automation.housekeeping import fail_dead_runs
from stack_pipeline.defs.build import build_definitions
from stack_pipeline.defs.home import dagster_home
from stack_pipeline.defs.instance import open_instance
from stack_pipeline.defs.jobs import ANALYSE, COMMAND
from stack_pipeline.defs.partitions import NAMED_BY_COMMAND, range_tags, run_ranges
from stack_pipeline.defs.resources import LAUNCHER_TAG, RUN_TAG, WORKSPACE_TAG, Session
from stack_pipeline.pipeline.run import Run

_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def execute(run: Run) -> None:
    """Do the run's plan. It raises the error of the first asset that fails."""
    workspace, name = run.workspace, run.record.id
    job = build_definitions(workspace).resolve_job_def(ANALYSE)
    tags = {LAUNCHER_TAG: COMMAND, RUN_TAG: name, WORKSPACE_TAG: str(workspace.root)}
    session = dg.ResourceDefinition.hardcoded_resource(Session(workspace, lambda: run, run))
    ranges = run_ranges(workspace, run.plan, NAMED_BY_COMMAND, run.record.max_cost_usd)
    try:
        with open_instance(dagster_home(workspace)) as instance, liveness.holding(workspace, name):
            fail_dead_runs(instance, workspace)
            for number, days in enumerate(ranges):
                job.execute_in_process(
                    run_config=_QUIET,
                    instance=instance,
                    run_id=None if number else name,
                    resources={"run": session},
                    tags=tags | range_tags(*days),
                )
    except (sqlite3.Error, DatabaseError) as error:
        cause = error.orig if isinstance(error, DatabaseError) else error
        raise StacksError(
            f"{workspace.dagster_home}: Dagster cannot write its history ({cause}). Check "
            "that the disk has room; this folder holds no results, and may be deleted"
        ) from error
    except Exception as error:
        raise run.error or error  # noqa: B904, as the asset's own error has its own cause
