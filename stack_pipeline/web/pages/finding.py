"""Search."""

from fastapi import APIRouter, Request, Response

from stack_pipeline.core.errors import InputError
from stack_pipeline.services.finding.search import Filters, search
from stack_pipeline.web.drawing.paging import Paging
from stack_pipeline.web.failures import status_of
from stack_pipeline.web.fields import Day, PageNumber, Text
from stack_pipeline.web.rendering import render
from stack_pipeline.web.site import ThisSite

router = APIRouter()

_HITS = 20


@router.get("/search")
def search_page(
    request: Request,
    site: ThisSite,
    q: Text = "",
    person: Text = "",
    conversation: Text = "",
    since: Day = None,
    until: Day = None,
    page: PageNumber = 1,
) -> Response:
    """Search for stacks by words and meaning."""
    filters = Filters(person, conversation, since, until)
    found, status, problem = None, 200, ""
    try:
        if q.strip() or filters:
            found = search(site.workspace, q, filters, _HITS, (page - 1) * _HITS)
    except InputError as error:
        status, problem = status_of(error), str(error)
    paging = Paging(page, _HITS, found.stack_count if found else 0)
    shown = {"q": q, "filters": filters, "found": found, "paging": paging, "problem": problem}
    return render(request, "search.html", status, **shown)
