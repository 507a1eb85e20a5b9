"""All stacks: over time, as a list, and by their decisions."""

from datetime import timedelta
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from stack_pipeline.services.digest import list_points
from stack_pipeline.store.queries import activity
from stack_pipeline.store.queries.stacks import StackFilter, list_stacks, stack_titles
from stack_pipeline.web.charts import Axis
from stack_pipeline.web.fields import Day, PageNumber, Text
from stack_pipeline.web.paging import Paging
from stack_pipeline.web.rendering import render, see
from stack_pipeline.web.site import ThisSite

router = APIRouter()

_SPANS = {"2 weeks": 14, "3 months": 91, "Year": 364, "All": 100_000}
_CHARTED_STACKS = 20
_PAGE_ITEMS = 40


@router.get("/topics")
def topics_page(
    request: Request,
    site: ThisSite,
    span: Annotated[int, Query(ge=1, le=max(_SPANS.values()))] = _SPANS["3 months"],
    until: Day = None,
) -> Response:
    """The largest stacks of `span` days, day by day."""
    with site.workspace.database.read() as connection:
        if (analysed := activity.analysed_span(connection)) is None:
            return see("/")
        oldest, newest = analysed
        last = min(max(until or newest, oldest), newest)
        axis = Axis(max(oldest, last - timedelta(span - 1)), last)
        stacks = activity.largest_stacks(connection, axis.first, last, _CHARTED_STACKS)
        counts = activity.stack_messages_a_day(connection, stacks, axis.first, last)
        titles = stack_titles(connection, stacks)
        everything = activity.messages_a_day(connection, axis.first, last)
    peak = max((max(axis.totals(own).values()) for own in counts.values()), default=1)
    return render(
        request,
        "topics.html",
        axis=axis,
        span=span,
        spans=_SPANS,
        earlier=axis.first - timedelta(1) if axis.first > oldest else None,
        later=last + timedelta(span) if last < newest else None,
        total=sum(everything.values()),
        total_bars=axis.bars(everything),
        rows=[
            (id, titles[id], sum(own.values()), axis.bars(own, peak)) for id, own in counts.items()
        ],
    )


@router.get("/stacks")
def stacks_page(
    request: Request, site: ThisSite, title: Text = "", page: PageNumber = 1
) -> Response:
    """Every stack, muted ones too, the most recently active first."""
    wanted = StackFilter(title=title, with_muted=True)
    with site.workspace.database.read() as connection:
        paging = Paging(page, _PAGE_ITEMS, list_stacks(connection, wanted, limit=0)[1])
        topics, _ = list_stacks(connection, wanted, paging.size, paging.offset)
    return render(request, "stacks.html", topics=topics, title=title, paging=paging)


@router.get("/decisions")
def decisions_page(request: Request, site: ThisSite, page: PageNumber = 1) -> Response:
    """The decision log."""
    paging = Paging(page, _PAGE_ITEMS, list_points(site.workspace, "decision", limit=0).total)
    found = list_points(site.workspace, "decision", limit=paging.size, offset=paging.offset)
    return render(request, "decisions.html", decisions=found.points, paging=paging)
