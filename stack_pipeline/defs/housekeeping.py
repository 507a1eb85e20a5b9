"""Keeps Dagster's run statuses and partitions in step with the workspace."""

import time
from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import dagster as dg

from stack_pipeline.defs.checks import check_results
from stack_pipeline.defs.partitions import daily_partitions
from stack_pipeline.defs.resources import RUN_TAG, WORKSPACE_TAG
from stack_pipeline.pipeline.plan import Plan, make_plan
from stack_pipeline.services.status import run_history
from stack_pipeline.store.db.database import Connection
from stack_pipeline.store.results import ledger
from stack_pipeline.store.workspace import Workspace

EVENTS_PER_TICK = 500
STUCK_AFTER = timedelta(minutes=3)  # for a run that is starting or being cancelled
_Status = dg.DagsterRunStatus
_UNFINISHED = [_Status.NOT_STARTED, _Status.STARTING, _Status.STARTED, _Status.CANCELING]


def fail_dead_runs(instance: dg.DagsterInstance, workspace: Workspace) -> None:
    """Fail the runs whose process died or never started, as they would block the queue."""
    if dead := _dead_runs(instance, workspace):
        time.sleep(1)  # A live run takes the lock, or reports its end, within this time.
        again = _dead_runs(instance, workspace)
        for name in dead.keys() & again.keys():
            instance.report_run_failed(again[name], "Its process died. The next run goes on.")


def _dead_runs(instance: dg.DagsterInstance, workspace: Workspace) -> dict[str, dg.DagsterRun]:
    stale = {record.id for record in run_history(workspace, 1000) if record.status == "stale"}
    # On a shared instance, a run may wait long for a worker, or be somebody else's.
    is_own_instance = Path(instance.root_directory).resolve() == workspace.dagster_home
    dead = {}
    for entry in instance.get_run_records(dg.RunsFilter(statuses=_UNFINISHED)):
        run, waited = entry.dagster_run, datetime.now(UTC) - entry.update_timestamp
        needs_lock = run.tags.get(WORKSPACE_TAG) == str(workspace.root)
        is_stuck = run.status in (_Status.STARTING, _Status.CANCELING) and waited > STUCK_AFTER
        if (
            run.tags.get(RUN_TAG, run.run_id) in stale
            or (needs_lock and not workspace.is_being_written())
            or (is_own_instance and is_stuck)
        ):
            dead[run.run_id] = run
    return dead


def housekeeping_sensor(root: Path, assets: Sequence[dg.AssetsDefinition]) -> dg.SensorDefinition:
    @dg.sensor(minimum_interval_seconds=30, default_status=dg.DefaultSensorStatus.RUNNING)
    def housekeeping(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        """Reports the finished days that no run named, and fails runs whose process died."""
        workspace = Workspace(root)
        fail_dead_runs(context.instance, workspace)
        plan = make_plan(workspace)
        if workspace.is_being_written() or not plan.archive:
            return dg.SensorResult(skip_reason="A run is going, or the archive is empty.")
        days = [date.fromisoformat(key) for key in daily_partitions(workspace).get_partition_keys()]
        with workspace.database.read() as connection:
            redone = ledger.unreported(connection)
        events: list[dg.AssetMaterialization | dg.AssetCheckEvaluation] = []
        for asset in assets:
            name, known = asset.key.path[0], context.instance.get_materialized_partitions(asset.key)
            # An empty day has no entry in the ledger. It is done when all before it are.
            end = min(plan.pending.get(name, ()), default=date.max)
            due = [d for d in days if d < end and (str(d) not in known or (name, d) in redone)]
            if due := due[-max(1, EVENTS_PER_TICK // len(assets)) :]:
                with workspace.database.write() as connection:
                    events += _events(connection, plan, asset.get_asset_spec(), due)
                    ledger.mark_reported(connection, name, due)
        if not events:
            return dg.SensorResult(skip_reason="Every finished day is reported.")
        return dg.SensorResult(asset_events=[*events])

    return housekeeping


def _events(
    connection: Connection, plan: Plan, spec: dg.AssetSpec, days: list[date]
) -> Iterator[dg.AssetMaterialization | dg.AssetCheckEvaluation]:
    """Yield the events that a run which named these days would have reported."""
    name = spec.key.path[0]
    counts = ledger.counts(connection, name, days[0], days[-1])
    tags = {"dagster/code_version": spec.code_version or ""}
    for upstream in (dep.asset_key.path[0] for dep in spec.deps):
        tags[f"dagster/input_data_version/{upstream}"] = "INITIAL"
        tags[f"dagster/input_event_pointer/{upstream}"] = "NULL"
    for day in days:
        version = {"dagster/data_version": plan.data_version(name, day)}
        yield dg.AssetMaterialization(name, None, counts.get(day), str(day), tags | version)
    # Dagster counts only the checks that came after an asset's latest event.
    for check in check_results(connection, name, set(days)):
        yield dg.AssetCheckEvaluation(spec.key, str(check.check_name), check.passed, check.metadata)
