"""The daily run. The schedule begins it, and a sensor takes it from each step to the next."""

import os
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import dagster as dg
from pydantic import BaseModel

from stack_pipeline.core.ids import digest
from stack_pipeline.defs import liveness
from stack_pipeline.defs.automation.requests import (
    REQUEST_TAG,
    analysis_requests,
    busy_launchers,
    request,
)
from stack_pipeline.defs.jobs import DELIVER, FETCH, INBOX, MORNING, SCHEDULED_TAG
from stack_pipeline.defs.sources import connection_key
from stack_pipeline.pipeline.plan import make_plan
from stack_pipeline.services import daily
from stack_pipeline.store.results.mornings import Morning
from stack_pipeline.store.workspace import Workspace

_FIRST_WAIT, _LONGEST_WAIT = timedelta(seconds=30), timedelta(hours=1)


class _Cursor(BaseModel):
    begun: str = ""  # the id of the schedule's latest run
    analysed: str = ""  # the fetch whose analysis was asked for
    # The latest request, so that one whose run keeps dying is made less and less often.
    asked: str = ""
    wait: timedelta = _FIRST_WAIT
    until: datetime = datetime.min.replace(tzinfo=UTC)

    def may_ask(self, job: str, morning: Morning, now: datetime) -> bool:
        """Return whether to ask for this job now, and if so, note it."""
        step = digest(job, morning, os.environ.get(liveness.START_VARIABLE))
        if step == self.asked and self.until - self.wait <= now < self.until:
            return False
        self.wait = min(2 * self.wait, _LONGEST_WAIT) if step == self.asked else _FIRST_WAIT
        self.asked, self.until = step, now + self.wait
        return True


def daily_schedule(workspace: Workspace) -> dg.ScheduleDefinition:
    @dg.schedule(
        job_name=FETCH,
        cron_schedule=f"0 {workspace.settings.schedule_hour} * * *",
        execution_timezone=workspace.settings.timezone,
        default_status=dg.DefaultScheduleStatus.RUNNING,
        name="daily",
    )
    def begin() -> dg.RunRequest:
        """Begins the daily run, by syncing the connections and importing the inbox."""
        # It touches no file, as Dagster does not try a tick again that has failed.
        run = request(workspace, MORNING, FETCH)
        return dg.RunRequest(tags={**run.tags, SCHEDULED_TAG: "true"})

    return begin


def morning_sensor(root: Path, jobs: list[Any]) -> dg.SensorDefinition:
    @dg.sensor(
        jobs=jobs,
        minimum_interval_seconds=10,
        default_status=dg.DefaultSensorStatus.RUNNING,
        name="morning",
    )
    def go_on(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        """Analyses what the daily run fetched, delivers the digest, and retries what failed."""
        workspace, now = Workspace(root), datetime.now(UTC)
        liveness.note_heartbeat(workspace)
        cursor = _Cursor.model_validate_json(context.cursor or "{}")
        _note_beginning(context, workspace, cursor)
        if busy_launchers(context.instance, workspace) & {MORNING, INBOX}:
            runs, reason = [], "A run is going."
        else:
            runs, reason = _next_runs(context, workspace, cursor, now), "Nothing is due."
        return dg.SensorResult(runs, None if runs else reason, cursor.model_dump_json())

    return go_on


def _note_beginning(
    context: dg.SensorEvaluationContext, workspace: Workspace, cursor: _Cursor
) -> None:
    """Note the schedule's latest run, which may have died before it could, or begin the first."""
    tags = {REQUEST_TAG: digest(workspace.root), SCHEDULED_TAG: "true"}
    for record in context.instance.get_run_records(dg.RunsFilter(tags=tags), limit=1):
        if record.dagster_run.run_id != cursor.begun:
            cursor.begun = record.dagster_run.run_id
            daily.begin(workspace, record.create_timestamp)
    now = datetime.now(UTC)
    # Dagster makes up a tick that it missed, but none from before it first saw the schedule.
    morning, scheduled = (
        daily.latest_morning(workspace),
        daily.scheduled_before(workspace.settings, now),
    )
    if not morning or (not context.cursor and not scheduled <= morning.began_at <= now):
        daily.begin(workspace, now)


def _next_runs(
    context: dg.SensorEvaluationContext, workspace: Workspace, cursor: _Cursor, now: datetime
) -> list[dg.RunRequest]:
    """Return the runs of the step that is due, if any is, and note them in the cursor."""
    morning = daily.latest_morning(workspace)
    assert morning
    # A daemon that was stopped may have interrupted the analysis, so each new one asks again.
    fetch = digest(morning.fetched_at, os.environ.get(liveness.START_VARIABLE))
    if morning.fetched_at and not morning.ended_at and cursor.analysed != fetch:
        cursor.analysed, plan = fetch, make_plan(workspace)
        # The first runs also on a quiet day, which shows in Dagster that the assets are fresh.
        is_needed = plan.days or plan.emptied or morning.fetched_at == morning.first_fetched_at
        if is_needed and not daily.reason_to_wait(workspace, plan, liveness.is_under_app()):
            return analysis_requests(workspace, MORNING, plan)
    if not morning.fetched_at:
        due = request(workspace, MORNING, FETCH)
    elif morning.ended_at and (names := daily.connections_to_sync(workspace, morning, now)):
        assert context.repository_def
        loaded = context.repository_def.assets_defs_by_key
        keys = [key for key in map(connection_key, names) if key in loaded]
        due = request(workspace, MORNING, FETCH, assets=[*keys, dg.AssetKey("archive")])
    elif not morning.ended_at or daily.recipients_to_post_to(workspace, morning, now):
        due = request(workspace, MORNING, DELIVER)
    else:
        cursor.asked = ""
        return []
    return [due] if cursor.may_ask(str(due.job_name), morning, now) else []
