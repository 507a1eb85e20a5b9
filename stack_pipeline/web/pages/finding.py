"""Search and ask."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from stack_pipeline.core.errors import InputError
from stack_pipeline.services.finding.ask import ask
from stack_pipeline.services.finding.search import Filters, search
from stack_pipeline.web.failures import status_of
from stack_pipeline.web.fields import Day, Text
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
) -> Response:
    """Stacks by words and meaning."""
    filters = Filters(person, conversation, since, until)
    hits, status, problem = None, 200, ""
    try:
        hits = search(site.workspace, q, filters, _HITS) if q.strip() else None
    except InputError as error:
        status, problem = status_of(error), str(error)
    return render(request, "search.html", status, q=q, filters=filters, hits=hits, problem=problem)


@router.get("/ask")
def ask_page(request: Request, q: Text = "") -> Response:
    """The form alone: an answer can cost money, so a link never asks for one."""
    return render(request, "ask.html", question=q, answer=None)


@router.post("/ask")
def answer_page(request: Request, site: ThisSite, question: Annotated[Text, Form()]) -> Response:
    """An answer with its sources."""
    return render(request, "ask.html", question=question, answer=ask(site.workspace, question))
