"""The daily run. The schedule begins it, and a sensor takes it from each step to the next."""

import os
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import dagster as dg
from pydantic import BaseModel

from stack_pipeline.core.ids import digest
from stack_pipeline.defs import liveness
from stack_pipeline.defs.automation.requests import analysis_requests, busy_launchers, request
from stack_pipeline.defs.jobs import DELIVER, FETCH, INBOX, MORNING
from stack_pipeline.defs.sources import connection_key
from stack_pipeline.pipeline.plan import make_plan
from stack_pipeline.services import daily
from stack_pipeline.store.results.mornings import Morning
from stack_pipeline.store.workspace import Workspace

_SCHEDULE_LAUNCH = timedelta(seconds=20)  # from the schedule's tick until its run is listed
_FIRST_WAIT, _LONGEST_WAIT = timedelta(seconds=30), timedelta(hours=1)


class _Cursor(BaseModel):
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
        daily.record_step(workspace, "began_at")
        return request(workspace, MORNING, FETCH)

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
        if busy_launchers(context.instance, workspace) & {MORNING, INBOX}:
            return dg.SensorResult(skip_reason="A run is going.")
        cursor = _Cursor.model_validate_json(context.cursor or "{}")
        morning = daily.latest_morning(workspace)
        # Dagster makes up a tick that it missed, but none from before it first saw the schedule.
        scheduled = daily.scheduled_before(workspace.settings, now)
        if not morning or (not context.cursor and morning.began_at < scheduled):
            daily.record_step(workspace, "began_at")
            runs = [request(workspace, MORNING, FETCH)]
        elif abs(now - morning.began_at) < _SCHEDULE_LAUNCH and not morning.fetched_at:
            runs = []
        else:
            runs = _next_runs(context, workspace, morning, cursor, now)
        reason = None if runs else "Nothing is due."
        return dg.SensorResult(runs, skip_reason=reason, cursor=cursor.model_dump_json())

    return go_on


def _next_runs(
    context: dg.SensorEvaluationContext,
    workspace: Workspace,
    morning: Morning,
    cursor: _Cursor,
    now: datetime,
) -> list[dg.RunRequest]:
    """Return the runs of the step that is due, if any is, and note them in the cursor."""
    # A daemon that was stopped may have interrupted the analysis, so each new one asks again.
    fetch = digest(morning.fetched_at, os.environ.get(liveness.START_VARIABLE))
    if morning.fetched_at and not morning.ended_at and cursor.analysed != fetch:
        cursor.analysed, plan = fetch, make_plan(workspace)
        if not daily.reason_to_wait(workspace, plan):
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
