"""Chooses where a recipient's first digest starts."""

from datetime import date, datetime, timedelta

from stack_pipeline.core.settings.recipients import RecipientSettings
from stack_pipeline.store.db.database import Connection
from stack_pipeline.store.delivery.news import Pending, first_moment
from stack_pipeline.store.queries.digest import latest_days
from stack_pipeline.store.queries.period import Period


def first_start(
    connection: Connection, recipient: RecipientSettings, pending: Pending, unfinished: date | None
) -> datetime | None:
    """Return when a recipient's first digest starts, or None if it cannot have one yet.

    It covers the latest day with messages, or the week that ends on it. An `unfinished` day counts
    as the latest only if there is no other.
    """
    period = Period(arrivals=pending.ready, conversation_ids=recipient.conversations)
    days = [day for day, _ in latest_days(connection, period, 2)]
    # Halfway through an archive's first analysis, the latest day that is ready is old history.
    if not days or (pending.last_waiting_day or days[0]) - days[0] > timedelta(days=1):
        return None
    latest = days[-1] if days[0] == unfinished else days[0]
    return first_moment(connection, latest - timedelta(days=6 if recipient.weekly else 0))
