"""One stack, and the links that lead to a message in it."""

from collections.abc import Sequence
from datetime import date

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse

from stack_pipeline.core.errors import NotFoundError
from stack_pipeline.services.corrections import list_corrections, muting_corrections
from stack_pipeline.services.digest.period import UNREAD
from stack_pipeline.services.finding.search import matches_in_stack
from stack_pipeline.services.reading import shown_period
from stack_pipeline.services.stack import active_since, cited_messages, distinct_points
from stack_pipeline.store.archive.messages import fetch_messages
from stack_pipeline.store.queries import timeline
from stack_pipeline.store.queries.stacks import get_stack
from stack_pipeline.store.readers import markings
from stack_pipeline.store.readers.choices import get_choices
from stack_pipeline.store.readers.feedback import PointFeedback
from stack_pipeline.store.workspace import Workspace
from stack_pipeline.web.drawing.charts import Axis
from stack_pipeline.web.drawing.paging import Paging
from stack_pipeline.web.fields import Key, Offset, PageNumber, Text
from stack_pipeline.web.rendering import redirect, render
from stack_pipeline.web.site import ThisSite
from stack_pipeline.web.visit.reader import ThisReader
from stack_pipeline.web.visit.scope import ThisScope
from stack_pipeline.web.visit.searching import PageSearch, ThisSearch

router = APIRouter()

PAGE_MESSAGES = 100
_SHORTEST_TIMELINE_DAYS = 14


@router.get("/stacks/{id}")
def stack_page(
    request: Request,
    site: ThisSite,
    id: Text,
    reader: ThisReader,
    search: ThisSearch,
    page: PageNumber = 1,
    corrected: Offset = 0,
    new: Key | None = None,
) -> Response:
    """Show a stack's summary and a page of its messages, with the matches of a search highlighted.

    The message `new` begins the news.
    """
    workspace = site.workspace
    with workspace.database.read() as connection:
        stack = get_stack(connection, id)
        if stack.id != id:
            return redirect(f"/stacks/{stack.id}", corrected=corrected, **search.query())
        paging = Paging(page, PAGE_MESSAGES, stack.message_count)
        placed = timeline.stack_messages(connection, stack.id, paging.size, paging.offset)
        days = timeline.stack_days(connection, stack.id)
        related = timeline.related_stacks(connection, stack.id)
        cited = cited_messages(connection, [stack])
        muting = muting_corrections(connection, stack.id) if stack.muted else []
        is_active = stack.ended_at > active_since(workspace, connection)
        choice = get_choices(connection, reader.key).get(stack.id)
        ticks, through = PointFeedback(connection), markings.unread(connection, reader.key).through
    matches = _matches(workspace, search, stack.id)
    made = list_corrections(workspace) if corrected else []
    axis = Axis(days[0].day, days[-1].day).widened(_SHORTEST_TIMELINE_DAYS).coarse()
    return render(
        request,
        "stack.html",
        stack=stack,
        points=distinct_points([point for point in stack.points if point.keys[0] in cited]),
        cited=cited,
        is_active=is_active,
        muting=muting,
        choice=choice,
        ticks=ticks,
        through=through,
        new=new,
        search=search,
        matches=matches,
        related=related,
        axis=axis,
        bars=axis.bars({one.day: one.message_count for one in days}),
        log=_by_day_and_unit(placed),
        paging=paging,
        correction=next((one for one in made if one.id == corrected), None),
    )


@router.get("/stacks/{id}/new", status_code=303)
def stack_from_news(site: ThisSite, reader: ThisReader, scope: ThisScope, id: Text) -> Response:
    """Go to a stack's first unread message, or to its first in a period."""
    workspace, since = site.workspace, scope.since or UNREAD
    with workspace.database.read() as connection:
        stack = get_stack(connection, id).id
        period = shown_period(
            workspace, connection, reader.key, since, scope.until or None, scope.channels
        )
        key = period and markings.first_message(connection, period, stack)
        place = timeline.position_in_stack(connection, key) if key else None
    if place is None or place[1] == 0:
        return redirect(f"/stacks/{stack}")
    return redirect(f"/stacks/{stack}", "new", page=place[1] // PAGE_MESSAGES + 1, new=key)


@router.get("/stacks/{id}/matches", status_code=303)
def stack_from_match(site: ThisSite, id: Text, search: ThisSearch) -> Response:
    """Go to the first message of a stack that a search finds."""
    with site.workspace.database.read() as connection:
        stack = get_stack(connection, id).id
    if matches := _matches(site.workspace, search, stack):
        return message_in_stack(site, matches[0], search)
    return redirect(f"/stacks/{stack}", **search.query())


@router.get("/stacks/{id}/{day}", status_code=303)
def stack_from_day(site: ThisSite, id: Text, day: date) -> Response:
    """Go to a stack's first messages on or after a day."""
    with site.workspace.database.read() as connection:
        stack = get_stack(connection, id)
        days = timeline.stack_days(connection, stack.id)
    landing = next((one.day for one in days if one.day >= day), days[-1].day)
    before = sum(one.message_count for one in days if one.day < landing)
    return redirect(f"/stacks/{stack.id}", f"d{landing}", page=before // PAGE_MESSAGES + 1)


@router.get("/messages/{key}", status_code=303)
def message_in_stack(site: ThisSite, key: Key, search: ThisSearch) -> Response:
    """Go to a message in whichever stack holds it now, keeping the search that led to it."""
    with site.workspace.database.read() as connection:
        place = timeline.position_in_stack(connection, key)
    if place is None:
        return redirect(f"/messages/{key}/channel")
    page = place[1] // PAGE_MESSAGES + 1
    return redirect(f"/stacks/{place[0]}", f"m{key}", page=page, **search.query())


@router.get("/messages/{key}/text", response_class=PlainTextResponse)
def message_text(site: ThisSite, key: Key) -> Response:
    """Return the whole text of a message that is too long for a page."""
    with site.workspace.database.read() as connection:
        message = fetch_messages(connection, [key]).get(key)
    if message is None:
        raise NotFoundError("this message is no longer in the archive")
    return PlainTextResponse(message.content)


def _matches(workspace: Workspace, search: PageSearch, stack_id: str) -> list[int]:
    filters = search.filters(workspace.settings.zone)
    return matches_in_stack(workspace, search.q, filters, stack_id) if search else []


def _by_day_and_unit(
    placed: Sequence[timeline.PlacedMessage],
) -> dict[date, dict[str, list[timeline.PlacedMessage]]]:
    log: dict[date, dict[str, list[timeline.PlacedMessage]]] = {}
    for one in placed:
        log.setdefault(one.day, {}).setdefault(one.unit_id, []).append(one)
    return log
