"""Search."""

from dataclasses import replace

from fastapi import APIRouter, Request, Response

from stack_pipeline.core.errors import InputError
from stack_pipeline.services.finding.search import search
from stack_pipeline.web.drawing.paging import Paging
from stack_pipeline.web.failures import status_of
from stack_pipeline.web.fields import PageNumber
from stack_pipeline.web.rendering import render
from stack_pipeline.web.site import ThisSite
from stack_pipeline.web.visit.searching import ThisSearch

router = APIRouter()

_HITS = 20


@router.get("/search")
def search_page(
    request: Request, site: ThisSite, asked: ThisSearch, page: PageNumber = 1
) -> Response:
    """Search for stacks by words and meaning."""
    found, status, problem = None, 200, ""
    try:
        if asked:
            filters = asked.filters(site.workspace.settings.zone)
            found = search(site.workspace, asked.q, filters, _HITS, (page - 1) * _HITS)
    except InputError as error:
        status, problem = status_of(error), str(error)
    paging = Paging(page, _HITS, found.stack_count if found else 0)
    used = replace(asked, q=found.corrected) if found and found.corrected else asked
    shown = {"asked": asked, "used": used, "found": found, "paging": paging, "problem": problem}
    return render(request, "search.html", status, **shown)
