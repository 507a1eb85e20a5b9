"""The period and the channels that a page covers, which its links and forms carry on."""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import Annotated, Any

from fastapi import Depends, Query

from stack_pipeline.web.fields import ChannelId, Text

_SPANS = {"Day": 1, "Week": 7, "Month": 30}


@dataclass(frozen=True)
class PageScope:
    since: str
    until: str
    channels: list[str]

    def query(self, **changes: object) -> dict[str, Any]:
        """Return the query of a link that keeps this scope, but for `changes`."""
        return {"since": self.since, "until": self.until, "conversation": self.channels} | changes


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


ThisScope = Annotated[PageScope, Depends(_scope_of)]
