"""The sensor that imports the inbox, and analyses new messages however they came in."""

import os
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import dagster as dg

from stack_pipeline.core.ids import digest
from stack_pipeline.defs import liveness
from stack_pipeline.defs.automation.requests import analysis_requests, busy_launchers, request
from stack_pipeline.defs.jobs import FETCH, INBOX, MORNING
from stack_pipeline.ingest.importing import inbox_files
from stack_pipeline.pipeline.plan import Plan, make_plan
from stack_pipeline.services import daily
from stack_pipeline.store.workspace import Workspace


def inbox_sensor(root: Path, jobs: list[Any]) -> dg.SensorDefinition:
    @dg.sensor(
        jobs=jobs, minimum_interval_seconds=15, default_status=dg.DefaultSensorStatus.RUNNING
    )
    def inbox(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        """Imports the files in the inbox, and then analyses the days that are pending."""
        workspace = Workspace(root)
        if (
            workspace.is_being_written()
            or busy_launchers(context.instance, workspace) & {MORNING, INBOX}
            or daily.is_under_way(daily.latest_morning(workspace), datetime.now(UTC))
        ):
            return dg.SensorResult(skip_reason="A run or an import is going.")
        plan, waiting = make_plan(workspace), inbox_files(workspace)
        reason = (
            _reason_to_wait(workspace, plan) if plan.days or plan.emptied else "Nothing is new."
        )
        # Each state is tried once. After that it is left to the daily run, or to a new daemon.
        start, tried = os.environ.get(liveness.START_VARIABLE), (context.cursor or "").split()
        states, runs = [], []
        if not reason:
            states.append(digest(start, [*plan.archive.values()][-1:], workspace.settings))
            if states[-1] not in tried:
                runs += analysis_requests(workspace, INBOX, plan)
        if waiting:
            files = [path.lstat() for entry in waiting for path in (entry, *entry.rglob("*"))]
            states.append(digest(start, [(f.st_ino, f.st_size, f.st_mtime_ns) for f in files]))
            if states[-1] not in tried:
                runs.append(request(workspace, INBOX, FETCH, assets=[dg.AssetKey("archive")]))
        reason = None if runs else reason or "This was tried already; the daily run will try again."
        return dg.SensorResult(runs, skip_reason=reason, cursor=" ".join(states) or "-")

    return inbox


def _reason_to_wait(workspace: Workspace, plan: Plan) -> str | None:
    # The app shows the cost of an upload and asks, so the daemon that it starts must not go ahead.
    if liveness.is_under_app() and plan.days_for_llm(workspace.settings):
        return "A language model costs money, so this waits for the daily run, or for you."
    return daily.reason_to_wait(workspace, plan, under_app=False)
