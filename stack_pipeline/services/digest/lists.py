"""The full lists of decisions, open actions and unanswered questions."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, datetime
from typing import Literal
from zoneinfo import ZoneInfo

from stack_pipeline.core.records import Point
from stack_pipeline.services.digest.period import is_unread, mark_owner, parse_period, waiting_note
from stack_pipeline.services.digest.quoting import opening_excerpt, prompting_message
from stack_pipeline.services.digest.records import Citation, DigestPoint, ListedPoint, PointList
from stack_pipeline.services.names import Person, find_person
from stack_pipeline.store.archive import arrivals
from stack_pipeline.store.archive.messages import fetch_messages
from stack_pipeline.store.db.database import Connection
from stack_pipeline.store.queries.period import Period
from stack_pipeline.store.queries.point_statuses import PointStatuses
from stack_pipeline.store.queries.points import StoredPoint, cited_keys, points_of_kind
from stack_pipeline.store.readers.markings import unread
from stack_pipeline.store.workspace import Workspace

ListKind = Literal["decision", "action", "open_question", "announcement", "outcome"]


def list_points(
    workspace: Workspace,
    kind: ListKind,
    since: str | None = None,
    person: str | None = None,
    *,
    until: str | None = None,
    conversations: Sequence[str] = (),
    with_closed: bool = False,
    possible: bool = False,
    limit: int | None = None,
    offset: int = 0,
    mark_of: str | None = None,
) -> PointList:
    """Return the points of a period, by default of all time, each with its current status.

    Superseded decisions are always listed, and done actions and answered questions `with_closed`. A
    person's points are the actions that they own, and what they decided or asked. With
    `possible`, the list holds the key points that may be of this kind, in place of the sure ones.
    """
    settings = workspace.settings
    with workspace.database.read() as connection:
        whose = None if person is None else find_person(connection, person)
        mark_of = mark_owner(connection, whose) if mark_of is None else mark_of
        period = listed_period(connection, settings.zone, since, until, conversations, mark_of)
        found = points_of_kind(connection, kind, period)
        if whose:
            found = [one for one in found if belongs_to(one.point, whose)]
        if kind == "decision" or with_closed:
            found = _update_statuses(connection, found, date.max)
        else:
            found = open_points(connection, found)
        sure = [one for one in found if not one.point.possible_kind]
        unsure = [one for one in found if one.point.possible_kind]
        found = unsure if possible else sure
        page = add_citations(connection, found[offset:][:limit])
        note = f"{whose.note if whose else ''} {waiting_note(arrivals.waiting_count(connection))}"
        return PointList(settings.timezone, page, len(found), note.strip(), len(unsure))


def listed_period(
    connection: Connection,
    zone: ZoneInfo,
    since: str | None,
    until: str | None,
    conversations: Sequence[str],
    mark_of: str,
) -> Period:
    """Return exactly the period asked for. A digest would fall back on the latest days."""
    today = datetime.now(zone).date()
    period = parse_period(connection, since, until, conversations, today)
    return replace(period, arrivals=unread(connection, mark_of)) if is_unread(since) else period


def belongs_to(point: Point, person: Person) -> bool:
    if point.likely_kind == "action" and point.owner:
        return person.is_named(point.owner)
    return point.author in person.authors


def open_points(
    connection: Connection, found: Sequence[StoredPoint], until: date = date.max
) -> list[StoredPoint]:
    """Return the points that nothing had closed by the end of a day, in any stack."""
    updated = _update_statuses(connection, found, until)
    return [one for one in updated if one.point.status == "current"]


def add_citations(connection: Connection, found: Sequence[StoredPoint]) -> tuple[ListedPoint, ...]:
    """Return each point with all the messages that it cites."""
    messages = fetch_messages(connection, cited_keys(one.point for one in found))

    def listed(one: StoredPoint) -> ListedPoint:
        raised = prompting_message(one.point, messages)
        point = replace(
            DigestPoint.of(one.point, messages),
            citations=tuple(Citation.of(messages[k]) for k in one.point.keys if k in messages),
            question=opening_excerpt(raised) if raised else "",
        )
        return ListedPoint(one.stack_id, one.title, point)

    return tuple(map(listed, found))


def _update_statuses(
    connection: Connection, found: Sequence[StoredPoint], until: date
) -> list[StoredPoint]:
    """Close the points that other stacks or readers closed, or that the source marks resolved."""
    statuses = PointStatuses(connection, {one.stack_id for one in found}, until)

    def marked(one: StoredPoint) -> Point:
        point = statuses.update_point(one.point)
        is_resolved = one.is_resolved and point.likely_kind == "open_question"
        return replace(point.confirmed(), status="answered") if is_resolved else point

    return [one._replace(point=marked(one)) for one in found]
