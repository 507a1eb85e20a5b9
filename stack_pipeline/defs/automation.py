"""The daily schedule and the inbox sensor. Both read the ledger, and catch up on missed days."""

from datetime import date, timedelta
from pathlib import Path

import dagster as dg

from stack_pipeline.core.ids import digest
from stack_pipeline.defs.partitions import range_tags, run_ranges, today_in
from stack_pipeline.defs.resources import LAUNCHER_TAG
from stack_pipeline.ingest.importing import inbox_files
from stack_pipeline.pipeline.plan import STAGES, Plan, make_plan
from stack_pipeline.services.status import run_history
from stack_pipeline.store.results import ledger
from stack_pipeline.store.workspace import Workspace

# An inbox this large is imported in a run of its own, so that the next tick can plan its batches.
_LONG_IMPORT_BYTES = 2_000_000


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
    def daily() -> list[dg.RunRequest] | dg.SkipReason:
        """Syncs the connections, analyses every day that is pending, then writes the digest."""
        current = Workspace(root)
        plan = make_plan(current)
        waiting = bool(inbox_files(current) or current.settings.connections)
        if reason := _reason_to_skip(current, plan):
            return dg.SkipReason(reason)
        if not (plan.archive or plan.emptied or waiting):
            return dg.SkipReason("The archive is empty.")
        *earlier, last = _run_tags("schedule", current, plan, waiting, partitions)
        stages = [dg.AssetKey(name) for name in ("archive", *STAGES)]
        requests = [dg.RunRequest(digest(t), tags=t, asset_selection=stages) for t in earlier]
        return [*requests, dg.RunRequest("digest", tags=last)]

    return daily


def inbox_sensor(root: Path, partitions: dg.DailyPartitionsDefinition) -> dg.SensorDefinition:
    @dg.sensor(
        job_name="analyse",
        minimum_interval_seconds=15,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def inbox(context: dg.SensorEvaluationContext) -> list[dg.RunRequest] | dg.SkipReason:
        """Analyses files that are dropped in the inbox, and messages that came in any other way."""
        workspace = Workspace(root)
        if workspace.is_being_written():
            return dg.SkipReason("A run or an import is going.")
        plan, waiting = make_plan(workspace), inbox_files(workspace)
        if not (plan.days or plan.emptied or waiting):
            context.update_cursor(None)
            return dg.SkipReason("Nothing is new.")
        if reason := _reason_to_skip(workspace, plan):
            return dg.SkipReason(reason)
        files = [path.lstat() for entry in waiting for path in (entry, *entry.rglob("*"))]
        stamps = [(file.st_ino, file.st_size, file.st_mtime_ns) for file in files]
        state = digest(stamps, plan.data_version("summaries", date.max), workspace.settings)
        if state == context.cursor:
            return dg.SkipReason("This was tried already; the daily schedule will try again.")
        context.update_cursor(state)
        runs = _run_tags("sensor", workspace, plan, bool(waiting), partitions)
        if sum(file.st_size for file in files) > _LONG_IMPORT_BYTES:
            return [dg.RunRequest(tags=runs[-1], asset_selection=[dg.AssetKey("archive")])]
        return [dg.RunRequest(tags=tags) for tags in runs]

    return inbox


def _reason_to_skip(workspace: Workspace, plan: Plan) -> str | None:
    """Return a reason if the run would spend money that the user has not agreed to."""
    if not workspace.settings.uses_llm:
        return None
    if plan.needs_consent(workspace.settings):
        return "A full re-analysis with a language model costs money. Start it with `stacks run`."
    with workspace.database.read() as connection:
        if ledger.is_on_hold(connection) and plan.days_for_llm(workspace.settings):
            return "After `stacks forget`, writing again costs money. Start it with `stacks run`."
    for latest in run_history(workspace, limit=1):
        if latest.max_cost_usd is not None and latest.status != "completed":
            return "The last run had a --max-cost and did not finish. Go on with `stacks run`."
    return None


def _run_tags(
    launcher: str,
    workspace: Workspace,
    plan: Plan,
    waiting: bool,
    partitions: dg.DailyPartitionsDefinition,
) -> list[dict[str, str]]:
    """Return the tags of each run that is needed, in order. There is at least one."""
    today = today_in(workspace)
    yesterday = today - timedelta(days=1)
    named = run_ranges(workspace, plan) or [(yesterday, yesterday)]
    if waiting:  # Their days are unknown until they are imported; naming today covers them all.
        named[-1] = (max(named[-1][1], today),) * 2
    # The archive may have grown past the partitions since these definitions were loaded.
    bounds = (partitions.get_first_partition_key(), partitions.get_last_partition_key())
    earliest, latest = (date.fromisoformat(str(key)) for key in bounds)
    within = dict.fromkeys(tuple(min(max(day, earliest), latest) for day in days) for days in named)
    return [{LAUNCHER_TAG: launcher, **range_tags(*days)} for days in within]
