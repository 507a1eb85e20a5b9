"""The search that a page shows, which the links from its results carry on."""

from dataclasses import asdict, dataclass
from typing import Annotated
from zoneinfo import ZoneInfo

from fastapi import Depends

from stack_pipeline.services.finding.filters import Filters, parse_filters
from stack_pipeline.web.fields import Text


@dataclass(frozen=True)
class PageSearch:
    """The fields of the search form, as they were typed."""

    q: Text = ""
    person: Text = ""
    conversation: Text = ""
    since: Text = ""
    until: Text = ""

    def __bool__(self) -> bool:
        return bool(self.q.strip()) or self.is_narrowed

    @property
    def is_narrowed(self) -> bool:
        return bool(self.person or self.conversation or self.since or self.until)

    def query(self) -> dict[str, str]:
        """Return the query of a link that keeps this search."""
        return asdict(self)

    def filters(self, zone: ZoneInfo) -> Filters:
        return parse_filters(zone, self.person, self.conversation, self.since, self.until)


ThisSearch = Annotated[PageSearch, Depends()]
