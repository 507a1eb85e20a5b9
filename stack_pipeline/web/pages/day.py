"""The list of channels, and a day in one: the log as it was written, untangled."""

from datetime import date, timedelta
from typing import Literal

from fastapi import APIRouter, Request, Response

from stack_pipeline.analysis.search.scanning import Scope
from stack_pipeline.core.errors import NotFoundError
from stack_pipeline.store.archive.arrivals import read_mark
from stack_pipeline.store.queries import channels
from stack_pipeline.store.queries.period import Period
from stack_pipeline.store.queries.stacks import stack_titles
from stack_pipeline.store.readers import markings
from stack_pipeline.web.drawing.charts import Axis
from stack_pipeline.web.drawing.paging import Paging
from stack_pipeline.web.drawing.strands import assign_lanes
from stack_pipeline.web.fields import ChannelId, Day, Key, PageNumber, Text
from stack_pipeline.web.rendering import redirect, render
from stack_pipeline.web.site import ThisSite
from stack_pipeline.web.visit.reader import ThisReader

router = APIRouter()

PAGE_MESSAGES = 200
_PAGE_CHANNELS = 60
_CHARTED_DAYS = 26 * 7


@router.get("/channels")
def channels_page(
    request: Request, site: ThisSite, reader: ThisReader, name: Text = "", page: PageNumber = 1
) -> Response:
    """List every channel with its activity, the most recently active first and feeds last."""
    with site.workspace.database.read() as connection:
        if not (found := channels.channel_stats(connection, Scope())):
            return redirect("/")
        last = max(one.last_day for one in found)
        first = max(min(one.first_day for one in found), last - timedelta(_CHARTED_DAYS - 1))
        found = [one for one in found if name.strip().casefold() in one.name.casefold()]
        paging = Paging(page, _PAGE_CHANNELS, len(found))
        shown = found[paging.offset :][: paging.size]
        counts = channels.channel_messages_per_day(connection, [one.id for one in shown], first)
        unread = {}
        if read_mark(connection, reader.key) is not None:
            period = Period(arrivals=markings.unread(connection, reader.key))
            unread = channels.messages_by_channel(connection, period)
    axis = Axis(first, last).coarse()
    peak = max((count for own in counts.values() for count in axis.totals(own).values()), default=1)
    return render(
        request,
        "channels.html",
        channels=shown,
        name=name,
        paging=paging,
        unread=unread,
        axis=axis,
        bars={id: axis.bars(own, peak) for id, own in counts.items()},
    )


@router.get("/days")
def day_page(
    request: Request,
    site: ThisSite,
    day: Day = None,
    channel: ChannelId = "",
    by: Literal["stack", "unit"] = "stack",
    focus: Text = "",
    page: PageNumber = 1,
) -> Response:
    """Show the nearest day that has messages, by default in that day's busiest channel."""
    if day is None and not channel:
        return redirect("/channels")
    with site.workspace.database.read() as connection:
        shown = channels.nearest_day(connection, day or date.max, channel)
        active = channels.channels_on(connection, shown) if shown else []
        if shown is None or not active:
            return redirect("/")
        chosen = next((one for one in active if one.id == channel), active[0])
        paging = Paging(page, PAGE_MESSAGES, chosen.message_count)
        log = channels.day_log(connection, shown, chosen.id, paging.size, paging.offset)
        titles = stack_titles(connection, {one.stack_id for one in log if one.stack_id})
        episodes = channels.episodes_on(connection, shown, chosen.id)
        before, after = (channels.adjacent_day(connection, shown, chosen.id, n) for n in (-1, 1))
    strand_of_row = [one.stack_id if by == "stack" else one.unit_id for one in log]
    lanes = assign_lanes(strand_of_row)
    return render(
        request,
        "day.html",
        day=shown,
        asked_day=day,
        before=before,
        after=after,
        channel=chosen,
        channels=active,
        by=by,
        log=log,
        lanes=lanes,
        strand_of_row=strand_of_row,
        focus=focus if focus in lanes.strands else "",
        titles=titles,
        episodes=episodes,
        paging=paging,
    )


@router.get("/messages/{key}/channel", status_code=303)
def message_in_channel(site: ThisSite, key: Key) -> Response:
    """Go to a message among those that were written around it."""
    with site.workspace.database.read() as connection:
        place = channels.position_in_day(connection, key)
    if place is None:
        raise NotFoundError("this message is no longer in the archive")
    day, channel, before = place
    return redirect("/days", f"m{key}", day=day, channel=channel, page=before // PAGE_MESSAGES + 1)
