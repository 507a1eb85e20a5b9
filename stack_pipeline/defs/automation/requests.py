"""The runs that the schedule and the sensors ask for, and whether any of them is still going."""

from collections.abc import Sequence
from datetime import date, timedelta

import dagster as dg

from stack_pipeline.core.ids import digest
from stack_pipeline.defs.jobs import ANALYSE
from stack_pipeline.defs.partitions import NAMED_BY_DAEMON, range_tags, run_ranges, today_in
from stack_pipeline.defs.resources import LAUNCHER_TAG
from stack_pipeline.pipeline.plan import Plan
from stack_pipeline.store.workspace import Workspace

REQUEST_TAG = "stacks/requested_for"  # a hash of the workspace, as an instance may serve several
_Status = dg.DagsterRunStatus
UNFINISHED = [_Status.NOT_STARTED, _Status.STARTING, _Status.STARTED, _Status.CANCELING]


def request(
    workspace: Workspace,
    launcher: str,
    job: str,
    days: tuple[date, date] | None = None,
    assets: Sequence[dg.AssetKey] | None = None,
    key: str | None = None,
) -> dg.RunRequest:
    """Ask for a run of a job, or of some of its assets. Dagster runs each `key` only once."""
    tags = {LAUNCHER_TAG: launcher, REQUEST_TAG: digest(workspace.root)}
    tags |= range_tags(*days) if days else {}
    return dg.RunRequest(key, tags=tags, job_name=job, asset_selection=assets)


def analysis_requests(workspace: Workspace, launcher: str, plan: Plan) -> list[dg.RunRequest]:
    """Return the runs that do the plan, in order. With no day pending, one names the latest two."""
    today = today_in(workspace)
    ranges = run_ranges(workspace, plan, NAMED_BY_DAEMON) or [(today - timedelta(days=1), today)]
    return [request(workspace, launcher, ANALYSE, days) for days in ranges]


def busy_launchers(instance: dg.DagsterInstance, workspace: Workspace) -> set[str]:
    """Return the launchers that have a run of this workspace going or queued."""
    ours = dg.RunsFilter(
        tags={REQUEST_TAG: digest(workspace.root)}, statuses=[_Status.QUEUED, *UNFINISHED]
    )
    return {record.dagster_run.tags[LAUNCHER_TAG] for record in instance.get_run_records(ours)}
