"""The daily run in Settings: when it comes, how the last one went, and its hour."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from stack_pipeline.defs import liveness
from stack_pipeline.pipeline.plan import make_plan
from stack_pipeline.services import daily
from stack_pipeline.store.results.mornings import Morning
from stack_pipeline.web.site import OWNER_ONLY, Site, ThisSite
from stack_pipeline.web.visit.redirects import Notice, go_back

router = APIRouter(dependencies=OWNER_ONLY)

_SLACK = timedelta(hours=2)  # A day may have 25 hours.
_OVERDUE = (
    "No run has begun for more than a day. Unless Stacks has only just started, "
    "the schedule has been stopped in Dagster's UI."
)
_CLOCK_WAS_AHEAD = (
    "The clock has been put back, and Dagster waits for the time that it last saw. "
    "Stop Stacks, delete the folder dagster/schedules in the workspace, and start it again."
)


@dataclass(frozen=True)
class Schedule:
    is_needed: bool
    is_on: bool  # A daemon is running, or this server is about to start one.
    next_at: datetime
    last: Morning | None
    waits_for_consent: bool
    problems: list[str]


def schedule_of(site: Site) -> Schedule:
    workspace, supervisor = site.full_workspace, site.supervisor
    settings, last = workspace.settings, daily.latest_morning(workspace)
    is_needed, problems = daily.needs_daily_run(settings), []
    if supervisor and supervisor.problem:
        problems.append(f"{supervisor.problem}.")
    run = site.latest_run()
    if last and run and run.error and run.started_at > last.began_at:
        problems.append(f"The latest analysis failed: {run.error}")
    is_on = bool(supervisor and is_needed) or liveness.has_daemon(workspace)
    now = datetime.now(UTC)
    if is_on and last and last.began_at > now + _SLACK:
        problems.append(_CLOCK_WAS_AHEAD)
    elif is_on and last and last.began_at < now - timedelta(days=1) - _SLACK:
        problems.append(_OVERDUE)
    is_paid = is_on and settings.uses_llm and site.backlog().days
    reason = is_paid and daily.reason_to_wait(workspace, make_plan(workspace), bool(supervisor))
    return Schedule(
        is_needed=is_needed,
        is_on=is_on,
        next_at=daily.scheduled_after(settings, now),
        last=last,
        waits_for_consent=bool(reason),
        problems=problems,
    )


@router.post("/schedule", status_code=303)
def set_schedule_hour(
    request: Request, site: ThisSite, hour: Annotated[int, Form(ge=0, le=23)]
) -> Response:
    """Change the hour of the daily run, which is in the workspace's time zone."""
    workspace = site.reopened()
    workspace.change_settings({"schedule_hour": hour})
    workspace.save_settings()
    return go_back(request, Notice("Saved."), "/settings")
