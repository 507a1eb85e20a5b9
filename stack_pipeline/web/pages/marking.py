"""What a reader does on a page: give their name, mark as read, follow, mute and tick off."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, Request, Response

from stack_pipeline.services import reading
from stack_pipeline.services.decide.turns import guest_user
from stack_pipeline.services.digest.period import UNREAD
from stack_pipeline.services.feedback import mark_point
from stack_pipeline.services.names import find_person
from stack_pipeline.store.archive.deliberations import rename_user
from stack_pipeline.store.queries.stacks import stack_titles
from stack_pipeline.store.readers.choices import get_choices
from stack_pipeline.store.readers.feedback import FeedbackKind, Verdict
from stack_pipeline.store.readers.people import copy_reader_state
from stack_pipeline.web.fields import Key, Offset, Text
from stack_pipeline.web.rendering import render
from stack_pipeline.web.site import Site, ThisSite
from stack_pipeline.web.visit.reader import LONGEST_NAME, Reader, ThisReader
from stack_pipeline.web.visit.redirects import Notice, go_back
from stack_pipeline.web.visit.scope import ThisScope

router = APIRouter()

_CHOSEN = {
    "follow": "Following. It comes first in your Catch up.",
    "mute": "Muted for you. Your mentions and actions in it still show.",
    "": "It is neither followed nor muted.",
}
_TICKED = {
    "confirmed": "Confirmed for everyone.",
    "done": "Ticked off for everyone.",
    "wrong": "Marked as wrong for everyone.",
}


@router.post("/reader", status_code=303)
def choose_reader(
    request: Request,
    site: ThisSite,
    reader: ThisReader,
    name: Annotated[str, Form(max_length=200)] = "",
) -> Response:
    """Remember in this browser who is reading."""
    response = go_back(request)
    rename_reader(site, reader, name).remember(response)
    return response


def rename_reader(site: Site, reader: Reader, name: str) -> Reader:
    """Return the reader under the name that the chat uses. Raises if several people have it."""
    if not name.strip():
        return Reader(guest=reader.guest)
    with site.workspace.database.read() as connection:
        now = Reader(find_person(connection, name).name[:LONGEST_NAME], reader.guest)
    if not reader.name:
        with site.workspace.database.write() as connection:
            copy_reader_state(connection, reader.key, now.key)
            if reader.guest:  # Their id ends with the session. The owner's login name does not.
                rename_user(connection, guest_user(reader.user), guest_user(now.user))
    return now


@router.post("/read", status_code=303)
def mark_as_read(
    request: Request,
    site: ThisSite,
    reader: ThisReader,
    scope: ThisScope,
    arrival: Annotated[Key, Form()],
    stack: Annotated[Text, Form()] = "",
) -> Response:
    """Mark what the page covered, or one stack of it, as read up to `arrival`."""
    period = (scope.since or UNREAD, scope.until or None, scope.channels)
    number = reading.mark_shown(site.workspace, reader.key, arrival, *period, stack or None)
    if number is None:
        return go_back(request, Notice("You had read all of that already."))
    return go_back(request, Notice("Marked as read.", undo="/read/undo", fields={"number": number}))


@router.post("/read/undo", status_code=303)
def mark_as_unread(
    request: Request, site: ThisSite, reader: ThisReader, number: Annotated[Offset, Form()]
) -> Response:
    """Take back the reader's latest marking."""
    reading.unmark(site.workspace, reader.key, number)
    return go_back(request, Notice("It is unread again."))


@router.get("/following")
def following_page(request: Request, site: ThisSite, reader: ThisReader) -> Response:
    """List the stacks that the reader follows or has muted."""
    with site.workspace.database.read() as connection:
        choices = get_choices(connection, reader.key)
        titles = stack_titles(connection, choices)
    return render(request, "following.html", choices=choices, titles=titles)


@router.post("/following", status_code=303)
def follow_or_mute(
    request: Request,
    site: ThisSite,
    reader: ThisReader,
    stack: Annotated[Text, Form()],
    choice: Annotated[Literal["follow", "mute", ""], Form()] = "",
) -> Response:
    """Follow or mute a stack for this reader alone. An empty choice undoes either."""
    before = reading.choose_stack(site.workspace, reader.key, stack, choice or None)
    fields = {"stack": stack, "choice": before or ""}
    return go_back(request, Notice(_CHOSEN[choice], undo="/following", fields=fields))


@router.post("/ticks", status_code=303)
def tick_off(
    request: Request,
    site: ThisSite,
    reader: ThisReader,
    key: Annotated[Key, Form()],
    kind: Annotated[FeedbackKind, Form()],
    verdict: Annotated[Verdict | Literal[""], Form()] = "",
) -> Response:
    """Confirm, close or strike out the point that quotes a message. No verdict takes that back."""
    mark_point(site.workspace, key, kind, verdict or None, reader.name)
    if not verdict:
        return go_back(request, Notice("That is taken back."))
    fields = {"key": key, "kind": kind}
    return go_back(request, Notice(_TICKED[verdict], undo="/ticks", fields=fields))
