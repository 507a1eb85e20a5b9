"""Executes a run through Dagster in this process, so that it shows in Dagster's UI."""

import dagster as dg

from stack_pipeline.orchestration.build import build_definitions
from stack_pipeline.orchestration.home import dagster_home
from stack_pipeline.orchestration.housekeeping import fail_dead_runs
from stack_pipeline.orchestration.partitions import days_to_name, range_tags
from stack_pipeline.orchestration.resources import LAUNCHER_TAG
from stack_pipeline.stages.run import Run

_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def execute(run: Run) -> None:
    workspace = run.workspace
    job = build_definitions(workspace).resolve_job_def("analyse")
    with dg.DagsterInstance.from_config(str(dagster_home(workspace))) as instance:
        fail_dead_runs(instance, workspace)
        job.execute_in_process(
            run_config=_QUIET,
            instance=instance,
            run_id=run.record.id,
            resources={"run": dg.ResourceDefinition.hardcoded_resource(run)},
            tags={LAUNCHER_TAG: "command", **range_tags(*days_to_name(workspace, run.plan.days))},
        )
