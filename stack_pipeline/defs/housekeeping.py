"""Keeps Dagster's own view true to the workspace."""

import time
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path

import dagster as dg

from stack_pipeline.defs.assets import shown
from stack_pipeline.defs.checks import check_results
from stack_pipeline.defs.resources import WORKSPACE_TAG
from stack_pipeline.pipeline.plan import STAGES
from stack_pipeline.services.status import run_history
from stack_pipeline.store.db.database import Connection
from stack_pipeline.store.results import ledger
from stack_pipeline.store.workspace import Workspace

_EVENTS_PER_TICK = 500
_GOING = [dg.DagsterRunStatus.NOT_STARTED, dg.DagsterRunStatus.STARTED]


def fail_dead_runs(instance: dg.DagsterInstance, workspace: Workspace) -> None:
    """A run whose process was killed would hold the queue's one place for ever."""
    for run in instance.get_runs(dg.RunsFilter(statuses=_GOING)):
        if _seems_dead(run, workspace):
            time.sleep(0.5)  # A run that waits for the lock takes it within this time.
            if _seems_dead(run, workspace):
                instance.report_run_failed(
                    run, "Its process died. The next run goes on from there."
                )


def _seems_dead(run: dg.DagsterRun, workspace: Workspace) -> bool:
    for record in run_history(workspace, limit=1000):
        if record.id == run.run_id:
            return record.status == "stale"
    # With no record yet, it was waiting for the writer's lock or importing the inbox.
    return run.tags.get(WORKSPACE_TAG) == str(workspace.root) and not workspace.is_being_written()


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
        gap = min((day - previous).days, _EVENTS_PER_TICK)
        empty = (day - timedelta(days=n) for n in range(1, gap))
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
