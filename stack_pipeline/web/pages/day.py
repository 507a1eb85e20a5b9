"""A day in a channel: the log as it was written, untangled."""

from datetime import date
from typing import Literal

from fastapi import APIRouter, Request, Response

from stack_pipeline.core.errors import NotFoundError
from stack_pipeline.store.queries import channel_days
from stack_pipeline.store.queries.stacks import stack_titles
from stack_pipeline.web.fields import ChannelId, Day, Key, PageNumber, Text
from stack_pipeline.web.paging import Paging
from stack_pipeline.web.rendering import render, see
from stack_pipeline.web.site import ThisSite
from stack_pipeline.web.strands import weave

router = APIRouter()

PAGE_MESSAGES = 200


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
    """The nearest day with messages; by default, the busiest channel of the latest day."""
    with site.workspace.database.read() as connection:
        shown = channel_days.nearest_day(connection, day or date.max, channel)
        channels = channel_days.channels_on(connection, shown) if shown else []
        if shown is None or not channels:
            return see("/")
        chosen = next((one for one in channels if one.id == channel), channels[0])
        paging = Paging(page, PAGE_MESSAGES, chosen.message_count)
        log = channel_days.day_log(connection, shown, chosen.id, paging.size, paging.offset)
        titles = stack_titles(connection, {one.stack_id for one in log if one.stack_id})
        episodes = channel_days.episodes_on(connection, shown, chosen.id)
        before, after = (
            channel_days.adjacent_day(connection, shown, chosen.id, n) for n in (-1, 1)
        )
    strand_of_row = [one.stack_id if by == "stack" else one.unit_id for one in log]
    woven = weave(strand_of_row)
    return render(
        request,
        "day.html",
        day=shown,
        asked_day=day,
        before=before,
        after=after,
        channel=chosen,
        channels=channels,
        by=by,
        log=log,
        woven=woven,
        strand_of_row=strand_of_row,
        focus=focus if focus in woven.strands else "",
        titles=titles,
        episodes=episodes,
        paging=paging,
    )


@router.get("/messages/{key}/channel", status_code=303)
def message_in_channel(site: ThisSite, key: Key) -> Response:
    """Go to a message among those that were written around it."""
    with site.workspace.database.read() as connection:
        place = channel_days.place_in_day(connection, key)
    if place is None:
        raise NotFoundError("this message is no longer in the archive")
    day, channel, before = place
    return see("/days", f"m{key}", day=day, channel=channel, page=before // PAGE_MESSAGES + 1)
