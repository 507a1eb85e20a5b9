"""Keeps Dagster's run statuses and partitions in step with the workspace."""

import time
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import dagster as dg
import psutil

from stack_pipeline.core.ids import digest
from stack_pipeline.defs import liveness
from stack_pipeline.defs.automation.requests import (
    REQUEST_TAG,
    UNFINISHED,
    busy_launchers,
    request,
)
from stack_pipeline.defs.jobs import ANALYSE, HOUSEKEEPING
from stack_pipeline.defs.partitions import NAMED_BY_DAEMON
from stack_pipeline.defs.resources import LOCKED_TAG, RUN_TAG, WORKSPACE_TAG
from stack_pipeline.pipeline.plan import STAGES, Plan, make_plan
from stack_pipeline.services import daily
from stack_pipeline.store.results import ledger
from stack_pipeline.store.workspace import Workspace

STUCK_AFTER = timedelta(minutes=3)  # for a run that is starting or being cancelled
_Status = dg.DagsterRunStatus


def housekeeping_sensor(
    root: Path, partitions: dg.DailyPartitionsDefinition
) -> dg.SensorDefinition:
    @dg.sensor(
        job_name=ANALYSE, minimum_interval_seconds=30, default_status=dg.DefaultSensorStatus.RUNNING
    )
    def housekeeping(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        """Reports the finished days that no run named, and fails runs whose process died."""
        workspace, now = Workspace(root), datetime.now(UTC)
        liveness.note_heartbeat(workspace)
        fail_dead_runs(context.instance, workspace)
        if (
            workspace.is_being_written()
            or busy_launchers(context.instance, workspace)
            or daily.is_under_way(daily.latest_morning(workspace), now)
        ):
            return dg.SkipReason("A run is going.")
        plan = make_plan(workspace)
        finished = _finished_days(workspace, plan, partitions)
        days = _unreported_days(context.instance, workspace, finished)
        if not (days or plan.days) and context.cursor != (versions := digest(plan.versions)):
            # No run redoes an empty day, so after a change of version it would stay stale.
            days = _outdated_days(context.instance, plan, finished - plan.archive.keys())
            context.update_cursor(None if days else versions)
        if not days:
            return dg.SkipReason("Every finished day is reported.")
        last = max(days)
        first = min(day for day in days if (last - day).days < NAMED_BY_DAEMON)
        # A run takes its provenance from Dagster, which an event with no run would lack.
        stages, once_an_hour = (
            [*map(dg.AssetKey, STAGES)],
            digest(first, last, plan.versions, f"{now:%F %H}"),
        )
        return request(workspace, HOUSEKEEPING, ANALYSE, (first, last), stages, once_an_hour)

    return housekeeping


def _finished_days(
    workspace: Workspace, plan: Plan, partitions: dg.DailyPartitionsDefinition
) -> set[date]:
    """Return the days before any that is pending, up to the last whose chat has been looked for."""
    if not plan.archive:
        return set()
    morning, latest = daily.latest_morning(workspace), max(plan.archive)
    if morning and morning.fetched_at:
        latest = max(latest, morning.fetched_at.astimezone(workspace.settings.zone).date())
    pending = min((*plan.days, *plan.emptied), default=date.max)
    days = map(date.fromisoformat, partitions.get_partition_keys())
    return {day for day in days if day <= latest and day < pending}


def _unreported_days(
    instance: dg.DagsterInstance, workspace: Workspace, days: set[date]
) -> set[date]:
    """Return those of the days that Dagster lacks, or that were analysed again since it heard."""
    with workspace.database.read() as connection:
        unreported = ledger.unreported_days(connection) & days
    for name in STAGES:
        known = instance.get_materialized_partitions(dg.AssetKey(name))
        unreported |= {day for day in days if str(day) not in known}
    return unreported


def _outdated_days(instance: dg.DagsterInstance, plan: Plan, days: set[date]) -> set[date]:
    """Return those of the days that Dagster has only from another version of some stage."""
    keys, outdated = [*map(str, days)], set()
    # A stage's version covers its upstream's, so the last stages are enough.
    for name in STAGES.keys() - {stage.upstream for stage in STAGES.values()} if days else ():
        wanted = dg.AssetRecordsFilter(dg.AssetKey(name), asset_partitions=keys)
        records = instance.fetch_materializations(wanted, limit=2 * len(keys)).records
        events = filter(None, (record.asset_materialization for record in records))
        current = {
            one.partition for one in events if plan.versions[name] in (one.tags or {}).values()
        }
        outdated |= {day for day in days if str(day) not in current}
    return outdated


def fail_dead_runs(instance: dg.DagsterInstance, workspace: Workspace) -> None:
    """Fail the runs whose process died or never started, as they would block the queue."""
    if dead := _dead_runs(instance, workspace):
        time.sleep(1)  # A live run reports its end within this time.
        again = _dead_runs(instance, workspace)
        for name in dead.keys() & again.keys():
            instance.report_run_failed(again[name], "Its process died. The next run goes on.")


def _dead_runs(instance: dg.DagsterInstance, workspace: Workspace) -> dict[str, dg.DagsterRun]:
    # On a shared instance, a run may wait long for a worker, or be somebody else's.
    is_own_instance = Path(instance.root_directory).resolve() == workspace.dagster_home
    dead = {}
    for entry in instance.get_run_records(dg.RunsFilter(statuses=UNFINISHED)):
        run, is_late = entry.dagster_run, datetime.now(UTC) - entry.update_timestamp > STUCK_AFTER
        has_copied_tags = run.parent_run_id and run.tags.get(LOCKED_TAG) != run.run_id
        if run.tags.get(WORKSPACE_TAG) == str(workspace.root) and not has_copied_tags:
            # A command's runs share a lock. A re-execution copies that tag, but takes its own.
            names = {run.run_id, run.tags.get(RUN_TAG, run.run_id)}
            is_dead = not any(liveness.is_held(workspace, name) for name in names)
        else:
            # One of ours takes its lock at once. The user's own take none, and may run for long.
            is_ours = run.tags.get(REQUEST_TAG) == digest(workspace.root)
            is_passing = run.status in (_Status.STARTING, _Status.CANCELING)
            before_boot = entry.update_timestamp.timestamp() < psutil.boot_time()
            is_dead = is_own_instance and is_late and (is_ours or is_passing or before_boot)
        if is_dead:
            dead[run.run_id] = run
    return dead
