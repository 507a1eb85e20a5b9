"""What a reader may narrow a search to, and the checks on what they type."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime
from zoneinfo import ZoneInfo

from stack_pipeline.analysis.search.scanning import Scope
from stack_pipeline.core.errors import InputError, NotFoundError
from stack_pipeline.core.text import shorten
from stack_pipeline.services.digest.period import first_day
from stack_pipeline.store.db.database import Connection
from stack_pipeline.store.queries import search as store


@dataclass(frozen=True)
class Filters:
    """Names may be in any case, or one word of a name. Both dates are included."""

    person: str | None = None
    conversation: str | None = None
    since: date | None = None
    until: date | None = None


def typed_filters(
    zone: ZoneInfo,
    person: str | None = None,
    conversation: str | None = None,
    since: str | None = None,
    until: str | None = None,
) -> Filters:
    """With days as a digest takes them: a date, today, yesterday, or a span such as 7d."""
    today = datetime.now(zone).date()
    first, last = (first_day(day.strip().lower(), today) if day else None for day in (since, until))
    return Filters(person, conversation, first, last)


def checked_text(text: str, what: str, limit: int) -> str:
    text = text.encode(errors="replace").decode().strip()  # A terminal can hand us broken bytes.
    if not text:
        raise InputError(f"the {what} is empty")
    if len(text) > limit:
        raise InputError(f"the {what} has {len(text):,} characters, and the limit is {limit:,}")
    return text


def scope_of(connection: Connection, filters: Filters) -> Scope:
    if filters.since and filters.until and filters.since > filters.until:
        raise InputError(f"the period ends ({filters.until}) before it begins ({filters.since})")
    authors = conversation_ids = None
    if filters.person:
        authors = _named(filters.person, "person", ((a, a) for a in store.authors(connection)))
    if filters.conversation:
        names = store.conversations(connection)
        names += [(known, known) for known, _ in names]
        conversation_ids = _named(filters.conversation, "conversation", names)
    return Scope(authors, conversation_ids, filters.since, filters.until)


def _named(wanted: str, what: str, names: Iterable[tuple[str, str]]) -> list[str]:
    """The ids with this name, or else with this word in their name."""
    name = _folded(wanted)
    known = [(id_, _folded(own)) for id_, own in names]
    found = [id_ for id_, own in known if own == name]
    found = found or [id_ for id_, own in known if f" {name} " in f" {own} "]
    if not found:
        raise NotFoundError(f"the archive has no {what} named {shorten(wanted, 80)!r}")
    return found


def _folded(name: str) -> str:
    return " ".join(name.casefold().split()).lstrip("@#")
