"""The daily schedule and the inbox sensor. Both read the ledger, and catch up on missed days."""

from datetime import date, timedelta
from pathlib import Path

import dagster as dg

from stack_pipeline.core.ids import digest
from stack_pipeline.defs.partitions import days_to_name, range_tags, today_in
from stack_pipeline.defs.resources import LAUNCHER_TAG
from stack_pipeline.ingest.importing import inbox_files
from stack_pipeline.pipeline.plan import Plan, make_plan
from stack_pipeline.services.status import run_history
from stack_pipeline.store.workspace import Workspace


def daily_schedule(
    workspace: Workspace, partitions: dg.DailyPartitionsDefinition
) -> dg.ScheduleDefinition:
    root = workspace.root

    @dg.schedule(
        job_name="analyse_and_digest",
        cron_schedule=f"0 {workspace.settings.schedule_hour} * * *",
        execution_timezone=workspace.settings.timezone,
        default_status=dg.DefaultScheduleStatus.RUNNING,
    )
    def daily() -> dg.RunRequest | dg.SkipReason:
        """Analyses every day that is pending, then writes the digest."""
        current = Workspace(root)
        plan, waiting = make_plan(current), inbox_files(current)
        if objection := _objection(current, plan):
            return dg.SkipReason(objection)
        if not (plan.archive or plan.emptied or waiting):
            return dg.SkipReason("The archive is empty.")
        return dg.RunRequest(tags=_tags("schedule", current, plan, waiting, partitions))

    return daily


def inbox_sensor(root: Path, partitions: dg.DailyPartitionsDefinition) -> dg.SensorDefinition:
    @dg.sensor(
        job_name="analyse",
        minimum_interval_seconds=15,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def inbox(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        """Analyses files that are dropped in the inbox, and messages that came in any other way."""
        workspace = Workspace(root)
        if workspace.is_being_written():
            return dg.SkipReason("A run or an import is going.")
        plan, waiting = make_plan(workspace), inbox_files(workspace)
        if not (plan.days or plan.emptied or waiting):
            context.update_cursor(None)
            return dg.SkipReason("Nothing is new.")
        if objection := _objection(workspace, plan):
            return dg.SkipReason(objection)
        files = [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in waiting]
        state = digest(
            files, [plan.archive[day].input for day in plan.days[-1:]], workspace.settings
        )
        if state == context.cursor:
            return dg.SkipReason("This was tried already; the daily schedule will try again.")
        context.update_cursor(state)
        return dg.RunRequest(tags=_tags("sensor", workspace, plan, waiting, partitions))

    return inbox


def _objection(workspace: Workspace, plan: Plan) -> str | None:
    """Why only the user may start this run, if it would spend money that they did not agree to."""
    if not workspace.settings.uses_llm:
        return None
    if plan.replaces_results:
        return "A full re-analysis with Claude costs money. Start it with `stacks run`."
    for latest in run_history(workspace, limit=1):
        if latest.max_cost_usd is not None and latest.status != "completed":
            return "The last run had a --max-cost and did not finish. Go on with `stacks run`."
    return None


def _tags(
    launcher: str,
    workspace: Workspace,
    plan: Plan,
    waiting: list[Path],
    partitions: dg.DailyPartitionsDefinition,
) -> dict[str, str]:
    today = today_in(workspace)
    # The inbox's days are unknown until the run imports it; naming today catches up on them all.
    pending = sorted({*plan.days, today}) if waiting else plan.days or [today - timedelta(days=1)]
    # The archive may have grown past the partitions since these definitions were loaded.
    bounds = (partitions.get_first_partition_key(), partitions.get_last_partition_key())
    earliest, latest = (date.fromisoformat(str(key)) for key in bounds)
    first, last = (min(max(day, earliest), latest) for day in days_to_name(pending))
    return {LAUNCHER_TAG: launcher, **range_tags(first, last)}
