"""Keeps Dagster's own view true to the workspace."""

from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path

import dagster as dg

from stack_pipeline.orchestration.assets import shown
from stack_pipeline.orchestration.checks import check_results
from stack_pipeline.orchestration.resources import LAUNCHER_TAG
from stack_pipeline.stages.plan import STAGES
from stack_pipeline.status import run_history
from stack_pipeline.store import ledger
from stack_pipeline.store.database import Connection
from stack_pipeline.workspace import Workspace

_EVENTS_PER_TICK = 500
_GOING = [dg.DagsterRunStatus.NOT_STARTED, dg.DagsterRunStatus.STARTED]


def fail_dead_runs(instance: dg.DagsterInstance, workspace: Workspace) -> None:
    """A run whose process was killed would hold the queue's one place for ever."""
    going = instance.get_runs(dg.RunsFilter(statuses=_GOING))
    if not going:
        return
    status = {record.id: record.status for record in run_history(workspace, limit=1000)}
    for run in going:
        # A run of the daemon's with no record yet is waiting for the writer's lock.
        unknown = "stale" if run.tags.get(LAUNCHER_TAG) == "command" else "running"
        if status.get(run.run_id, unknown) == "stale":
            instance.report_run_failed(run, "Its process died. The next run goes on from there.")


def housekeeping_sensor(root: Path) -> dg.SensorDefinition:
    @dg.sensor(minimum_interval_seconds=30, default_status=dg.DefaultSensorStatus.RUNNING)
    def housekeeping(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        """Reports the older days that a run caught up on, and fails runs whose process died."""
        workspace = Workspace(root)
        fail_dead_runs(context.instance, workspace)
        if workspace.is_being_written():
            return dg.SensorResult(skip_reason="A run or an import is going.")
        with workspace.database.read() as connection:
            events, reported = _materializations(connection)
            checks = list(_evaluations(connection, reported))
        if not reported:
            return dg.SensorResult(skip_reason="Every analysed day is reported.")
        with workspace.database.write() as connection:
            ledger.mark_reported(connection, reported)
        return dg.SensorResult(asset_events=[*events, *checks])

    return housekeeping


def _materializations(
    connection: Connection,
) -> tuple[list[dg.AssetMaterialization], list[tuple[str, date]]]:
    events: list[dg.AssetMaterialization] = []
    reported = []
    for stage, previous, day, metadata in ledger.unreported(connection, _EVENTS_PER_TICK):
        events.append(dg.AssetMaterialization(stage, metadata=shown(metadata), partition=str(day)))
        # The empty days before it passed their context on, so they are done too.
        empty = (previous + timedelta(days=n) for n in range(1, (day - previous).days))
        events += [dg.AssetMaterialization(stage, partition=str(other)) for other in empty]
        reported.append((stage, day))
        if len(events) >= _EVENTS_PER_TICK:
            break
    return events, reported


def _evaluations(
    connection: Connection, reported: list[tuple[str, date]]
) -> Iterator[dg.AssetCheckEvaluation]:
    # Dagster counts only the checks that came after an asset's latest event.
    for name, stage in STAGES.items():
        days = [day for own, day in reported if own == name]
        for check in check_results(connection, stage, min(days), max(days)) if days else ():
            yield dg.AssetCheckEvaluation(
                dg.AssetKey(name), str(check.check_name), check.passed, check.metadata
            )
