"""Make, list and undo corrections."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from stack_pipeline.core.errors import NotFoundError
from stack_pipeline.services import corrections
from stack_pipeline.services.finding.search import search
from stack_pipeline.store.archive.messages import fetch_messages
from stack_pipeline.store.queries.search import stacks_of
from stack_pipeline.store.queries.stacks import (
    Stack,
    StackFilter,
    get_stack,
    get_stacks,
    list_stacks,
    stack_titles,
)
from stack_pipeline.store.queries.timeline import first_key_of_unit, position_in_stack
from stack_pipeline.store.readers.feedback import PointFeedback
from stack_pipeline.store.workspace import Workspace
from stack_pipeline.web.correcting import CorrectionRequest, undo
from stack_pipeline.web.drawing.paging import Paging
from stack_pipeline.web.fields import PageNumber, Text
from stack_pipeline.web.rendering import redirect, render
from stack_pipeline.web.site import ThisSite

router = APIRouter(prefix="/corrections")

_CHOICES = 12
_PAGE_TICKS = 40


@router.get("")
def corrections_page(request: Request, site: ThisSite, page: PageNumber = 1) -> Response:
    """List every correction, and a page of the points that were ticked off."""
    with site.workspace.database.read() as connection:
        ticks = PointFeedback(connection).all
        paging = Paging(page, _PAGE_TICKS, len(ticks))
        ticks = ticks[paging.offset :][: paging.size]
        messages = fetch_messages(connection, [tick.key for tick in ticks])
        stack_of = stacks_of(connection, messages)
        titles = stack_titles(connection, stack_of.values())
    return render(
        request,
        "corrections.html",
        made=corrections.list_corrections(site.workspace),
        ticked=[(tick, messages[tick.key], stack_of.get(tick.key)) for tick in ticks],
        titles=titles,
        paging=paging,
    )


@router.get("/destination")
def destination_page(
    request: Request, site: ThisSite, stack: Text, unit: Text = "", q: Text = ""
) -> Response:
    """Choose the stack to merge `stack` into, or to move its `unit` to."""
    with site.workspace.database.read() as connection:
        found = get_stack(connection, stack)
        key = first_key_of_unit(connection, unit) if unit else None
        if unit and key is None:
            raise NotFoundError("a later run has regrouped these messages; open the stack again")
        opening = None if key is None else fetch_messages(connection, [key])[key]
    similar_to = opening.content[:500] if opening else " ".join([found.title, *found.keywords])
    likely = _likely_stacks(site.workspace, q.strip(), similar_to.strip())
    choices = [one for one in likely if one.id != found.id][:_CHOICES]
    return render(
        request, "destination.html", stack=found, unit=unit, opening=opening, q=q, choices=choices
    )


@router.post("", status_code=303)
def make_correction(site: ThisSite, wanted: Annotated[CorrectionRequest, Form()]) -> Response:
    """Make a correction, and go to the stack that it changed."""
    change = wanted.apply(site)
    return _redirect_to_result(site.workspace, change, corrected=change.correction.id)


@router.post("/{id}/undo", status_code=303)
def undo_from_page(site: ThisSite, id: int) -> Response:
    """Undo a correction, and go to the stack that it changed."""
    return _redirect_to_result(site.workspace, undo(site, id))


def _redirect_to_result(
    workspace: Workspace, change: corrections.Change, corrected: int = 0
) -> Response:
    if change.lapsed:  # The list says which, and why.
        return redirect("/corrections")
    with workspace.database.read() as connection:
        place = position_in_stack(connection, change.correction.keys[0])
    return (
        redirect(f"/stacks/{place[0]}", corrected=corrected) if place else redirect("/corrections")
    )


def _likely_stacks(workspace: Workspace, query: str, similar_to: str) -> list[Stack]:
    """Return the stacks that match `query`, or else those like `similar_to` and the latest."""
    hits = (
        search(workspace, query or similar_to, limit=_CHOICES + 1).hits
        if query or similar_to
        else []
    )
    with workspace.database.read() as connection:
        alike = list(get_stacks(connection, [hit.stack_id for hit in hits]).values())
        listed, _ = list_stacks(connection, StackFilter(title=query, with_muted=True), _CHOICES + 1)
    return list({one.id: one for one in (listed + alike if query else alike + listed)}.values())
