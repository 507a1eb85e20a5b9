"""Dialogues that weigh a decision against the archive."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from stack_pipeline.services.decide import Change, Reply, StatedKind, change, decide, default_user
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
    kind: Annotated[StatedKind | None, Form()] = None,
) -> Response:
    """Bring a question, or go on with the dialogue `to`."""
    reply = decide(site.workspace, text, default_user(), to or None, kind)
    if reply.id is None or reply.state == "unplaced":
        return _page(request, site, to, draft=text, problem=reply.text)
    return _after(reply)


@router.post("/decide/{what}")
def change_dialogue(site: ThisSite, what: Change, to: Annotated[Text, Form()]) -> Response:
    """Undo the last turn of a dialogue, close it or reopen it."""
    return _after(change(site.workspace, what, default_user(), to))


def _after(reply: Reply) -> Response:
    return see("/decide") if reply.state == "removed" else see("/decide", "latest", id=reply.id)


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
