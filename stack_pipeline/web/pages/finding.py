"""Search and ask."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from stack_pipeline.core.errors import InputError
from stack_pipeline.services.finding.ask import ask
from stack_pipeline.services.finding.search import Filters, search
from stack_pipeline.web.failures import status_of
from stack_pipeline.web.fields import Day, PageNumber, Text
from stack_pipeline.web.paging import Paging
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
    """Stacks by words and meaning."""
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


@router.get("/ask")
def ask_page(request: Request, q: Text = "") -> Response:
    """The form alone: an answer can cost money, so a link never asks for one."""
    return render(request, "ask.html", question=q, answer=None)


@router.post("/ask")
def answer_page(request: Request, site: ThisSite, question: Annotated[Text, Form()]) -> Response:
    """An answer with its sources."""
    return render(request, "ask.html", question=question, answer=ask(site.workspace, question))
