"""Dialogues that weigh a decision against the archive."""

from typing import Annotated, NamedTuple

from fastapi import APIRouter, Form, Request, Response

from stack_pipeline.core.errors import InputError
from stack_pipeline.services.decide.routing import StatedKind
from stack_pipeline.services.decide.turns import Change, Reply, change, decide, history, transcript
from stack_pipeline.web.fields import Text
from stack_pipeline.web.rendering import redirect, render
from stack_pipeline.web.site import ThisSite
from stack_pipeline.web.visit.reader import ThisReader

router = APIRouter()


class _Refused(NamedTuple):
    draft: str = ""
    problem: str = ""


@router.get("/decide")
def decide_page(
    request: Request, site: ThisSite, reader: ThisReader, id: Text = "", refused: Text = ""
) -> Response:
    """Show one dialogue, or the form for a new one, beside the reader's earlier ones."""
    dialogue, exchanges = (
        transcript(site.workspace, site.decide_user(reader.user), id) if id else (None, [])
    )
    return render(
        request,
        "decide.html",
        dialogue=dialogue,
        exchanges=exchanges,
        earlier=history(site.workspace, site.decide_user(reader.user)),
        **(site.flash.get(refused, _Refused) or _Refused())._asdict(),
    )


@router.post("/decide", status_code=303)
def take_turn(
    site: ThisSite,
    reader: ThisReader,
    text: Annotated[Text, Form()] = "",
    to: Annotated[Text, Form()] = "",
    kind: Annotated[StatedKind | None, Form()] = None,
) -> Response:
    """Ask a new question, or go on with the dialogue `to`."""
    try:
        reply = decide(site.workspace, text, site.decide_user(reader.user), to or None, kind)
        if reply.id is not None and reply.state != "unplaced":
            return _redirect_to_dialogue(reply)
        problem = reply.text
    except InputError as error:
        problem = str(error)
    return redirect("/decide", "turn", id=to, refused=site.flash.put(_Refused(text, problem)))


@router.post("/decide/{what}", status_code=303)
def change_dialogue(
    site: ThisSite, reader: ThisReader, what: Change, to: Annotated[Text, Form()]
) -> Response:
    """Undo the last turn of a dialogue, close it or reopen it."""
    return _redirect_to_dialogue(change(site.workspace, what, site.decide_user(reader.user), to))


def _redirect_to_dialogue(reply: Reply) -> Response:
    return (
        redirect("/decide")
        if reply.state == "removed"
        else redirect("/decide", "latest", id=reply.id)
    )
