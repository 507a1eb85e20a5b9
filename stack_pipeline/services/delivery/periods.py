"""What a recipient's next digest covers, and when it is due."""

from dataclasses import replace
from datetime import date, datetime, timedelta
from typing import get_args

from stack_pipeline.core.settings.recipients import RecipientSettings, Weekday
from stack_pipeline.store.archive.arrivals import Arrivals, ready_after
from stack_pipeline.store.db.database import Connection
from stack_pipeline.store.delivery.outbox import Delivery
from stack_pipeline.store.queries.digest import latest_days
from stack_pipeline.store.queries.period import Period


def is_due(recipient: RecipientSettings, last: Delivery, now: datetime) -> bool:
    """Return whether a new digest is due at `now`, which is in the workspace's time zone.

    A weekly one is due from its weekday until it is made. A last delivery that is dated after today
    was made under a wrong clock, and is ignored.
    """
    if not recipient.weekly:
        return True
    days_ago = (now.weekday() - get_args(Weekday).index(recipient.weekly)) % 7
    made = last.began_at.astimezone(now.tzinfo).date()
    return not now.date() - timedelta(days=days_ago) <= made <= now.date()


def next_arrivals(connection: Connection, last: Delivery | None) -> Arrivals:
    return ready_after(connection, last.arrivals.through if last else 0)


def is_analysed(connection: Connection, arrivals: Arrivals) -> bool:
    """Return whether all these messages are analysed. After `forget` they wait for a run."""
    return ready_after(connection, arrivals.after).through >= arrivals.through


def first_day(
    connection: Connection,
    recipient: RecipientSettings,
    arrivals: Arrivals,
    unfinished: date | None,
) -> date | None:
    """Return the first day of a recipient's first digest.

    That is the latest day with messages, or the start of the week that ends on it. An `unfinished`
    day counts as the latest only if there is no other.
    """
    period = period_of(connection, recipient, arrivals, date.min)
    days = [day for day, _ in latest_days(connection, period, 2)] if period else []
    if not days:
        return None
    latest = days[-1] if days[0] == unfinished else days[0]
    return latest - timedelta(days=6 if recipient.weekly else 0)


def period_of(
    connection: Connection, recipient: RecipientSettings, arrivals: Arrivals, since: date
) -> Period | None:
    """Return the period of the arrivals that the recipient takes, or None if it takes none."""
    period = Period(since, date.max, arrivals, recipient.conversations)
    days = latest_days(connection, period, 1)
    return replace(period, last=days[0][0]) if days else None
