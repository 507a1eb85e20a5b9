"""Search and ask."""

from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from stack_pipeline.core.errors import InputError
from stack_pipeline.services.finding.ask import Answer, ask
from stack_pipeline.services.finding.search import search
from stack_pipeline.store.archive.messages import fetch_messages
from stack_pipeline.web.drawing.paging import Paging
from stack_pipeline.web.failures import status_of
from stack_pipeline.web.fields import PageNumber, Text
from stack_pipeline.web.rendering import redirect, render
from stack_pipeline.web.site import ThisSite
from stack_pipeline.web.visit.reader import ThisReader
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
