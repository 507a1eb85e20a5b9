"""When a recipient is due. The daemon asks every few seconds, so this only reads a few rows."""

from datetime import date, datetime, timedelta
from typing import get_args

from stack_pipeline.core.settings import Settings
from stack_pipeline.core.settings.recipients import RecipientSettings, Weekday
from stack_pipeline.store.db.database import Connection
from stack_pipeline.store.delivery import log, outbox
from stack_pipeline.store.delivery.outbox import Delivery
from stack_pipeline.store.workspace import Workspace

FIRST_PAUSE, LONGEST_PAUSE = timedelta(minutes=1), timedelta(hours=1)
# A time that is further ahead than this was stored under a wrong clock.
_CLOCK_SLACK = timedelta(minutes=5)
_ZONES_APART = timedelta(days=2)  # the most that a change of time zone moves a date


def due_recipients(
    workspace: Workspace, morning: datetime, synced: datetime, now: datetime
) -> list[str]:
    """Return the names to give to `post_digests`. After that call, none of them is due at once.

    `morning` is when the latest daily run had first fetched, and `synced` when it last had. A
    recipient is due if its retry has come, or if it has had no digest made since `morning` and no
    attempt since `synced`, and its week has come.
    """
    if not (recipients := workspace.settings.recipients):
        return []
    zone = workspace.settings.zone
    # No attempt could come after a time that a wrong clock has put in the future.
    morning = morning if morning <= now else now - timedelta(days=1)
    synced = synced if synced <= now else morning
    with workspace.database.read() as connection:
        return [
            name
            for name, own in recipients.items()
            if _is_due(
                connection, name, own, morning.astimezone(zone), synced, now.astimezone(zone)
            )
        ]


def week_has_come(
    recipient: RecipientSettings, last: Delivery | None, day: date, now: datetime
) -> bool:
    """Return whether a recipient may get a new digest on `day`. A daily one always may.

    A weekly one may from its weekday until a digest is made. One that is dated well after `now`,
    which is in the workspace's time zone, was made under a wrong clock, and is ignored.
    """
    if not (recipient.weekly and last):
        return True
    days_ago = (day.weekday() - get_args(Weekday).index(recipient.weekly)) % 7
    made = last.made_on or last.began_at.astimezone(now.tzinfo).date()
    if made == now.date() and not last.posts:  # The week may have been quiet as a sync had failed.
        return True
    return not day - timedelta(days=days_ago) <= made <= now.date() + _ZONES_APART


def is_same_morning(settings: Settings, one: datetime, other: datetime) -> bool:
    """Return whether no scheduled hour lies between these two times."""
    hour = timedelta(hours=settings.schedule_hour)
    return len({(moment.astimezone(settings.zone) - hour).date() for moment in (one, other)}) == 1


def pause_after(failures: int) -> timedelta:
    """Return how long a retry waits after so many failures in a row."""
    doublings = min(failures - 1, 10)  # More would soon overflow.
    return min(FIRST_PAUSE * (1 << doublings), LONGEST_PAUSE)


def _is_due(
    connection: Connection,
    name: str,
    recipient: RecipientSettings,
    morning: datetime,
    synced: datetime,
    now: datetime,
) -> bool:
    if tried := log.latest_digest(connection, name):
        is_ahead = tried.tried_at > now + _CLOCK_SLACK
        if tried.retry_at and (is_ahead or tried.retry_at <= now):
            return True
        if not is_ahead:
            if tried.tried_at >= synced:
                return False
            # A digest that was left over from an earlier morning is not this morning's.
            posted = outbox.latest(connection, name, posted=True)
            if posted and morning <= posted.began_at <= tried.tried_at + _CLOCK_SLACK:
                return False
    return week_has_come(recipient, outbox.latest(connection, name), morning.date(), now)
