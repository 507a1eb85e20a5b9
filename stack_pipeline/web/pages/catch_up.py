"""The home page: what happened since the reader last read."""

from datetime import date, timedelta
from typing import Annotated
from urllib.parse import quote, unquote

from fastapi import APIRouter, Form, Request, Response

from stack_pipeline.core.errors import InputError
from stack_pipeline.services.digest import build_digest, mark_read
from stack_pipeline.store.queries.activity import analysed_span, stack_messages_a_day
from stack_pipeline.web.charts import Axis
from stack_pipeline.web.fields import Key, Moment, Offset, Text
from stack_pipeline.web.rendering import render, see
from stack_pipeline.web.site import ThisSite

router = APIRouter()

_READER_COOKIE = "stacks_reader"
_PERIODS = {"Last day": 1, "Week": 7, "Month": 30}
_SPARKLINE_DAYS = 14


@router.get("/")
def catch_up_page(
    request: Request, site: ThisSite, since: Text = "last", more: bool = False, unusable: Offset = 0
) -> Response:
    """Catch up, or in an empty workspace, begin."""
    workspace = site.workspace
    with workspace.database.read() as connection:
        span = analysed_span(connection)
    if span is None:
        return render(request, "welcome.html", unusable=unusable)
    last = span[1]
    limit = 5 * min(workspace.settings.digest.topics, 100) if more else None
    reader, unclear_name = unquote(request.cookies.get(_READER_COOKIE, "")), ""
    try:
        digest = build_digest(workspace, since, reader or None, limit=limit)
    except InputError as error:  # A name can become ambiguous as people join.
        digest, unclear_name = build_digest(workspace, since, limit=limit), str(error)
    axis = Axis(min(digest.first_day or date.max, last - timedelta(_SPARKLINE_DAYS - 1)), last)
    with workspace.database.read() as connection:
        stacks = [stack.stack_id for stack in digest.main]
        activity = stack_messages_a_day(connection, stacks, axis.first, axis.last)
    # Counted back from the last message and not from today, so an old archive reads the same.
    periods = {name: str(last - timedelta(days - 1)) for name, days in _PERIODS.items()}
    return render(
        request,
        "catch_up.html",
        digest=digest,
        since=since,
        more=more,
        last_day=last,
        periods={"Unread": "last", **periods},
        activity={stack: axis.bars(counts) for stack, counts in activity.items()},
        reader=reader,
        unclear_name=unclear_name,
        unusable=unusable,
    )


@router.post("/read", status_code=303)
def mark_as_read(
    site: ThisSite,
    arrival: Annotated[Key | None, Form()] = None,
    until: Annotated[Moment | None, Form()] = None,
) -> Response:
    """Up to what the page showed, so that whatever arrived since stays unread."""
    if through := until if arrival is None else arrival:
        mark_read(site.workspace, through)
    return see("/")


@router.post("/reader", status_code=303)
def choose_reader(name: Annotated[str, Form(max_length=200)] = "") -> Response:
    """Remember in this browser whose mentions and actions to show."""
    response = see("/")
    seconds = 365 * 24 * 3600 if name.strip() else 0
    response.set_cookie(_READER_COOKIE, quote(name.strip(), safe=""), seconds, httponly=True)
    return response
