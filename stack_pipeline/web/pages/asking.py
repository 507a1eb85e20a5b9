"""Ask."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from stack_pipeline.services.finding.ask import Answer, ask
from stack_pipeline.store.archive.messages import fetch_messages
from stack_pipeline.web.fields import Text
from stack_pipeline.web.rendering import redirect, render
from stack_pipeline.web.site import ThisSite
from stack_pipeline.web.visit.reader import ThisReader

router = APIRouter()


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
