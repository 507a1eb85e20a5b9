"""The whole lists behind a digest: decisions, actions, questions and the rest."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

from fastapi import APIRouter, Request, Response

from stack_pipeline.core.errors import InputError
from stack_pipeline.services.digest import list_points
from stack_pipeline.services.digest.lists import ListKind
from stack_pipeline.services.digest.period import UNREAD
from stack_pipeline.services.digest.reader import list_mentions
from stack_pipeline.services.digest.records import PointList
from stack_pipeline.store.queries.activity import analysed_span
from stack_pipeline.store.queries.channels import channel_names
from stack_pipeline.store.readers.feedback import PointFeedback
from stack_pipeline.web.drawing.paging import Paging
from stack_pipeline.web.failures import status_of
from stack_pipeline.web.fields import PageNumber
from stack_pipeline.web.rendering import render
from stack_pipeline.web.site import ThisSite
from stack_pipeline.web.visit.reader import ThisReader
from stack_pipeline.web.visit.scope import ThisScope, recent_periods

router = APIRouter()

_PAGE_ITEMS = 40


@dataclass(frozen=True)
class _List:
    kind: ListKind | Literal["mention"]
    tab: str
    heading: str
    noun: str


_LISTS = {
    "/decisions": _List("decision", "Decisions", "Decision log", "decision"),
    "/actions": _List("action", "Actions", "Actions", "open action"),
    "/questions": _List("open_question", "Questions", "Questions", "unanswered question"),
    "/announcements": _List("announcement", "Announcements", "Announcements", "announcement"),
    "/outcomes": _List("outcome", "Solved", "Solved and finished", "outcome"),
    "/mentions": _List("mention", "Mentions", "Your mentions", "mention"),
}


def _page_of(shown: _List) -> Callable[..., Response]:
    def list_page(
        request: Request,
        site: ThisSite,
        reader: ThisReader,
        scope: ThisScope,
        mine: bool = False,
        closed: bool = False,
        possible: bool = False,
        page: PageNumber = 1,
    ) -> Response:
        """Show a page of the list, the latest first. By default it covers all time."""
        workspace, since = site.workspace, scope.since or None
        if shown.kind == "mention":
            listed = partial(list_mentions, workspace, since, reader.name)
        else:
            whose = reader.name if mine and reader.name else None
            listed = partial(
                list_points,
                workspace,
                shown.kind,
                since,
                whose,
                with_closed=closed,
                possible=possible,
            )
        listed = partial(listed, until=scope.until or None, conversations=scope.channels)
        found, dates, problem = PointList(workspace.settings.timezone, (), 0), "", None
        try:
            dates = scope.dates(workspace.settings.zone)
            if reader.name or shown.kind != "mention":
                found = _page(partial(listed, mark_of=reader.key), page)
        except InputError as error:
            problem = error
        with workspace.database.read() as connection:
            span, ticks = analysed_span(connection), PointFeedback(connection)
            channels = channel_names(connection)
        return render(
            request,
            "lists.html",
            status_of(problem) if problem else 200,
            shown=shown,
            lists=_LISTS,
            found=found,
            problem=str(problem or ""),
            paging=Paging(page, _PAGE_ITEMS, found.total),
            scope=scope,
            dates=dates,
            periods={"Unread": UNREAD, **(recent_periods(span[1]) if span else {}), "All": ""},
            channels=channels,
            ticks=ticks,
            mine=mine,
            closed=closed,
            possible=possible and shown.kind != "mention",
        )

    return list_page


def _page(listed: Callable[..., PointList], number: int) -> PointList:
    found = listed(limit=_PAGE_ITEMS, offset=(number - 1) * _PAGE_ITEMS)
    paging = Paging(number, _PAGE_ITEMS, found.total)
    return found if paging.number == number else listed(limit=paging.size, offset=paging.offset)


for _path, _shown in _LISTS.items():
    router.add_api_route(_path, _page_of(_shown), name=f"{_path[1:]}_page")
