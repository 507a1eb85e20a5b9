"""The daily run, which fetches, analyses and delivers: how far it is, and what it has yet to do.

Dagster's schedule says when one begins, and a sensor takes it through its steps.
"""

from dataclasses import replace
from datetime import UTC, datetime, time, timedelta

from stack_pipeline.core.settings import Settings
from stack_pipeline.pipeline.plan import Plan
from stack_pipeline.services.connections import list_connections
from stack_pipeline.services.delivery.due import due_recipients
from stack_pipeline.services.status import run_history
from stack_pipeline.store.results import ledger, mornings
from stack_pipeline.store.results.mornings import Morning
from stack_pipeline.store.workspace import Workspace

_FIRST_RETRY = timedelta(minutes=1)
_MOST_UNASKED_DAYS = 31
_STEP_TIME = timedelta(minutes=5)


def needs_daily_run(settings: Settings) -> bool:
    return bool(settings.connections or settings.recipients)


def scheduled_before(settings: Settings, now: datetime) -> datetime:
    """Return the latest time, up to `now`, at which the daily run was to begin."""
    local = now.astimezone(settings.zone)
    today = datetime.combine(local.date(), time(settings.schedule_hour), settings.zone)
    return today if today <= local else today - timedelta(days=1)


def scheduled_after(settings: Settings, now: datetime) -> datetime:
    """Return the next time at which the daily run is to begin."""
    return scheduled_before(settings, now) + timedelta(days=1)


def latest_morning(workspace: Workspace) -> Morning | None:
    with workspace.database.read() as connection:
        return mornings.latest(connection)


def begin(workspace: Workspace, at: datetime) -> None:
    """Note that a daily run began at this time, unless that is noted already."""
    with workspace.database.write() as connection:
        if not (morning := mornings.latest(connection)) or morning.began_at != at:
            mornings.save(connection, Morning(at))


def note_fetched(workspace: Workspace) -> None:
    now = datetime.now(UTC)
    with workspace.database.write() as connection:
        morning = mornings.latest(connection) or Morning(now)
        mornings.save(connection, Morning(morning.began_at, morning.first_fetched_at or now, now))


def note_delivered(workspace: Workspace, morning: Morning) -> None:
    """End this daily run, unless it has ended, or has fetched again, or another has begun."""
    with workspace.database.write() as connection:
        if morning.fetched_at and not morning.ended_at and mornings.latest(connection) == morning:
            mornings.save(connection, replace(morning, ended_at=datetime.now(UTC)))


def is_under_way(morning: Morning | None, now: datetime) -> bool:
    """Return whether its next step is about to come, so that other work should stand back."""
    if not morning or morning.ended_at:
        return False
    return abs(now - (morning.fetched_at or morning.began_at)) < _STEP_TIME


def connections_to_sync(workspace: Workspace, morning: Morning, now: datetime) -> list[str]:
    """Name the connections that are new, or whose sync failed and is to be tried again by now.

    Each wait is as long as all before it, so a laptop that woke with no network soon catches up,
    and a revoked token is tried about a dozen times a day.
    """
    return [
        one.name
        for one in list_connections(workspace)
        if not one.tried_at
        or (one.error and now - one.tried_at >= max(_FIRST_RETRY, one.tried_at - morning.began_at))
    ]


def recipients_to_post_to(workspace: Workspace, morning: Morning, now: datetime) -> list[str]:
    """Name those who wait for this morning's digest, or for a failed one to be tried again."""
    if not (morning.first_fetched_at and morning.fetched_at):
        return []
    return due_recipients(workspace, morning.first_fetched_at, morning.fetched_at, now)


def reason_to_wait(workspace: Workspace, plan: Plan, under_app: bool) -> str | None:
    """Return a reason if analysing unattended would spend money that the user has not agreed to.

    The app starts the daemon by itself, so `under_app` it pays only for keeping up.
    """
    if not workspace.settings.uses_llm:
        return None
    paid_days = len(plan.days_for_llm(workspace.settings))
    if under_app and paid_days > (0 if plan.mode == "full" else _MOST_UNASKED_DAYS):
        return "A first or a long analysis with a language model costs money. Start it in the app."
    if plan.needs_consent(workspace.settings):
        return "A full re-analysis with a language model costs money. Start it with `stacks run`."
    with workspace.database.read() as connection:
        if ledger.is_on_hold(connection) and plan.days_for_llm(workspace.settings):
            return "After `stacks forget`, writing again costs money. Start it with `stacks run`."
    for latest in run_history(workspace, limit=1):
        if latest.max_cost_usd is not None and latest.status != "completed":
            return "The last run had a --max-cost and did not finish. Go on with `stacks run`."
    return None
