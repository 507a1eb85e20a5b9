"""All stacks: over time, and as a list."""

from datetime import timedelta
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from stack_pipeline.store.queries import activity
from stack_pipeline.store.queries.stacks import StackFilter, list_stacks, stack_titles
from stack_pipeline.web.drawing.charts import Axis
from stack_pipeline.web.drawing.paging import Paging
from stack_pipeline.web.fields import Day, PageNumber, Text
from stack_pipeline.web.rendering import redirect, render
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
    bots: bool = False,
) -> Response:
    """Chart the largest stacks of `span` days, day by day. `bots` includes those of bots."""
    with site.workspace.database.read() as connection:
        if (analysed := activity.analysed_span(connection)) is None:
            return redirect("/")
        oldest, newest = analysed
        last = min(max(until or newest, oldest), newest)
        axis = Axis(max(oldest, last - timedelta(span - 1)), last)
        stacks = activity.largest_stacks(connection, axis.first, last, _CHARTED_STACKS, bots)
        from_bots, muted = activity.count_hidden_stacks(connection, axis.first, last)
        counts = activity.stack_messages_per_day(connection, stacks, axis.first, last)
        titles = stack_titles(connection, stacks)
        everything = activity.messages_per_day(connection, axis.first, last)
    axes = {"wide": axis, "narrow": axis.coarse()}
    peaks = {
        width: max((max(one.totals(own).values()) for own in counts.values()), default=1)
        for width, one in axes.items()
    }
    return render(
        request,
        "topics.html",
        axis=axis,
        axes=axes,
        peaks=peaks,
        bots=bots,
        from_bots=from_bots,
        muted=muted,
        span=span,
        spans=_SPANS,
        earlier=axis.first - timedelta(1) if axis.first > oldest else None,
        later=last + timedelta(span) if last < newest else None,
        everything=everything,
        counts=counts,
        titles=titles,
    )


@router.get("/stacks")
def stacks_page(
    request: Request, site: ThisSite, title: Text = "", page: PageNumber = 1
) -> Response:
    """List every stack, muted ones too, the most recently active first."""
    wanted = StackFilter(title=title, with_muted=True)
    with site.workspace.database.read() as connection:
        paging = Paging(page, _PAGE_ITEMS, list_stacks(connection, wanted, limit=0)[1])
        stacks, _ = list_stacks(connection, wanted, paging.size, paging.offset)
    return render(request, "stacks.html", stacks=stacks, title=title, paging=paging)
