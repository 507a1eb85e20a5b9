"""Search and ask."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from stack_pipeline.core.errors import InputError
from stack_pipeline.services.finding.ask import Answer, ask
from stack_pipeline.services.finding.search import Filters, search
from stack_pipeline.store.archive.messages import fetch_messages
from stack_pipeline.web.drawing.paging import Paging
from stack_pipeline.web.failures import status_of
from stack_pipeline.web.fields import Day, PageNumber, Text
from stack_pipeline.web.rendering import redirect, render
from stack_pipeline.web.site import ThisSite
from stack_pipeline.web.visit.reader import ThisReader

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


@router.get("/ask")
def ask_page(request: Request, site: ThisSite, q: Text = "", answer: Text = "") -> Response:
    """Show the form, and a stored answer. A GET never asks, as an answer can cost money."""
    given = site.flash.get(answer, Answer)
    if given:
        with site.workspace.database.read() as connection:
            cited = [footnote.message for footnote in given.citations]
            now = fetch_messages(connection, [message.key for message in cited])
        if any(one.key not in now or now[one.key].content != one.content for one in cited):
            given = None  # What it rests on has been edited, deleted or forgotten.
    return render(request, "ask.html", question=q, answer=given)


@router.post("/ask", status_code=303)
def answer_page(
    site: ThisSite, reader: ThisReader, question: Annotated[Text, Form()] = ""
) -> Response:
    """Find an answer, and go to it."""
    answer = ask(site.workspace, question, reader=reader.name or None, mark_of=reader.key)
    return redirect("/ask", q=question, answer=site.flash.put(answer))
