"""The period and the channels that a page covers, which its links and forms carry on."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from fastapi import Depends, Query

from stack_pipeline.core.formatting import date_range
from stack_pipeline.services.digest.period import is_unread, parse_days
from stack_pipeline.services.finding.filters import parse_filters
from stack_pipeline.web.fields import ChannelId, Text

_SPANS = {"1 day": 1, "7 days": 7, "30 days": 30}
_CALENDAR = ("This week", "Last week", "This month", "Last month")


@dataclass(frozen=True)
class PageScope:
    since: str
    until: str
    channels: list[str]

    def query(self, **changes: object) -> dict[str, Any]:
        """Return the query of a link that keeps this scope, but for `changes`."""
        return {"since": self.since, "until": self.until, "conversation": self.channels} | changes

    def dates(self, zone: ZoneInfo) -> str:
        """Return the days in words, or nothing for all time and for what is unread."""
        since = None if is_unread(self.since) else self.since
        filters = parse_filters(zone, since=since, until=self.until)
        return date_range(filters.since, filters.until)


def _scope_of(
    since: Text = "",
    until: Text = "",
    conversation: Annotated[list[ChannelId] | None, Query(max_length=500)] = None,
    otherwise: Text = "",
) -> PageScope:
    """Read the scope from the query. `otherwise` is the `since` if both dates are empty."""
    return PageScope(
        since or ("" if until else otherwise), until, list(filter(None, conversation or ()))
    )


def recent_periods(last: date) -> dict[str, str]:
    """Return the `since` of each named period, counted back from the `last` day with messages."""
    return {name: str(last - timedelta(days - 1)) for name, days in _SPANS.items()}


def calendar_periods(zone: ZoneInfo) -> dict[str, tuple[date, date]]:
    """Return the first and last day of this and last week and month, as Ask takes those words."""
    today = datetime.now(zone).date()
    return {name: parse_days(name, today) for name in _CALENDAR}


ThisScope = Annotated[PageScope, Depends(_scope_of)]
