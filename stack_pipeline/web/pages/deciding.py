"""Dialogues that weigh a decision against the archive."""

from typing import Annotated, NamedTuple

from fastapi import APIRouter, Form, Request, Response

from stack_pipeline.core.errors import InputError
from stack_pipeline.services.decide.routing import StatedKind
from stack_pipeline.services.decide.turns import (
    Change,
    Reply,
    change,
    decide,
    history,
    is_command,
    transcript,
)
from stack_pipeline.store.archive.deliberations import user_of
from stack_pipeline.web.fields import Text
from stack_pipeline.web.rendering import redirect, render
from stack_pipeline.web.site import Site, ThisSite
from stack_pipeline.web.visit.reader import Reader, ThisReader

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
        transcript(site.workspace, _user_for(site, reader, id), id) if id else (None, [])
    )
    return render(
        request,
        "decide.html",
        dialogue=dialogue,
        exchanges=exchanges,
        earlier=history(site.workspace, *_users(site, reader)),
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
    kind = None if to and is_command(text) else kind  # A dialogue's one field takes "thanks" too.
    try:
        reply = decide(site.workspace, text, _user_for(site, reader, to), to or None, kind)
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
    return _redirect_to_dialogue(change(site.workspace, what, _user_for(site, reader, to), to))


def _users(site: Site, reader: Reader) -> list[str]:
    """Return the users whose dialogues are the reader's: under their name, and under none."""
    return [site.decide_user(one.user) for one in (reader, Reader(guest=reader.guest))]


def _user_for(site: Site, reader: Reader, dialogue_id: str) -> str:
    """Return the reader's user that has this dialogue, or else the one for new dialogues."""
    users = _users(site, reader)
    with site.workspace.database.read() as connection:
        user = user_of(connection, dialogue_id)
    return user if user and user in users else users[0]


def _redirect_to_dialogue(reply: Reply) -> Response:
    return (
        redirect("/decide")
        if reply.state == "removed"
        else redirect("/decide", "latest", id=reply.id)
    )
