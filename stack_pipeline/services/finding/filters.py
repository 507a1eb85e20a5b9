"""The filters of a search, and the checks on what a user types."""

from dataclasses import astuple, dataclass, replace
from datetime import date, datetime
from zoneinfo import ZoneInfo

from stack_pipeline.analysis.search.scanning import Scope
from stack_pipeline.core.errors import InputError, NotFoundError
from stack_pipeline.services.digest.period import first_day, last_day
from stack_pipeline.services.names import find_conversations, find_person
from stack_pipeline.store.archive.syncs import conversations
from stack_pipeline.store.db.database import Connection
from stack_pipeline.store.queries.scope import bot_keys
from stack_pipeline.store.sharing.view import withholds_any

_FURTHEST_OFFSET = 10**9


@dataclass(frozen=True)
class Filters:
    """Limits a search. Names are as `services.names` takes them, and both dates are included."""

    person: str | None = None
    conversation: str | None = None
    since: date | None = None
    until: date | None = None
    without_bots: bool = False  # leaves out the posts of bots and of feeds

    def __bool__(self) -> bool:
        return any(astuple(self))

    def within(self, since: date | None, until: date | None) -> "Filters":
        """Return these filters with only those of their days that lie between the two."""
        return replace(
            self,
            since=max(filter(None, (self.since, since)), default=None),
            until=min(filter(None, (self.until, until)), default=None),
        )


def parse_filters(
    zone: ZoneInfo,
    person: str | None = None,
    conversation: str | None = None,
    since: str | None = None,
    until: str | None = None,
    without_bots: bool = False,
) -> Filters:
    """Build filters from typed text. A day is a date, today, yesterday, or a span such as 7d."""
    today = datetime.now(zone).date()
    first, last = (
        first_day(since, today) if since else None,
        last_day(until, today) if until else None,
    )
    return Filters(person, conversation, first, last, without_bots)


def checked_text(text: str, what: str, limit: int) -> str:
    text = text.encode(errors="replace").decode().strip()  # A terminal can hand us broken bytes.
    if not text:
        raise InputError(f"the {what} is empty")
    if len(text) > limit:
        raise InputError(f"the {what} has {len(text):,} characters, and the limit is {limit:,}")
    return text


def check_page(limit: int, offset: int, most: int) -> None:
    if not 1 <= limit <= most:
        raise InputError(f"a page lists 1 to {most}, not {limit}")
    if not 0 <= offset <= _FURTHEST_OFFSET:
        raise InputError(f"an offset is 0 to {_FURTHEST_OFFSET:,}, not {offset}")


def scope_of(connection: Connection, filters: Filters) -> Scope:
    if filters.since and filters.until and filters.since > filters.until:
        raise InputError(f"the period ends ({filters.until}) before it begins ({filters.since})")
    authors = conversation_ids = None
    if filters.person:
        person = find_person(connection, filters.person)
        if not (authors := list(person.authors)):
            raise NotFoundError(person.note)
    if filters.conversation:
        conversation_ids = list(find_conversations(connection, [filters.conversation]))
    elif withholds_any(connection):  # The index is whole, and the rest would crowd these out.
        conversation_ids = list(conversations(connection))
    scope = Scope(authors, conversation_ids, filters.since, filters.until)
    return replace(scope, bot_keys=bot_keys(connection, scope)) if filters.without_bots else scope
