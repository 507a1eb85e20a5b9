"""Dialogues that weigh a decision against the archive."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from stack_pipeline.services.decide import decide, default_user
from stack_pipeline.services.decide.history import history, transcript
from stack_pipeline.web.fields import Text
from stack_pipeline.web.rendering import render, see
from stack_pipeline.web.site import Site, ThisSite

router = APIRouter()


@router.get("/decide")
def decide_page(request: Request, site: ThisSite, id: Text = "") -> Response:
    """One dialogue, or the form for a new one, beside the earlier ones."""
    return _page(request, site, id)


@router.post("/decide")
def take_turn(
    request: Request,
    site: ThisSite,
    text: Annotated[Text, Form()],
    to: Annotated[Text, Form()] = "",
) -> Response:
    """Bring a question, or go on with the dialogue `to`."""
    reply = decide(site.workspace, text, default_user(), to or None)
    if reply.id is None or reply.state == "unplaced":
        return _page(request, site, to, draft=text, problem=reply.text)
    return see("/decide", "latest", id=reply.id)


def _page(request: Request, site: Site, id: str, draft: str = "", problem: str = "") -> Response:
    workspace, user = site.workspace, default_user()
    dialogue, exchanges = transcript(workspace, user, id) if id else (None, [])
    return render(
        request,
        "decide.html",
        dialogue=dialogue,
        exchanges=exchanges,
        earlier=history(workspace, user),
        draft=draft,
        problem=problem,
    )
