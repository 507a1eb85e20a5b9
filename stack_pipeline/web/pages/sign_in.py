"""Trades the owner's key or the shared token for a session, and ends one."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse

from stack_pipeline.core.errors import InputError
from stack_pipeline.web.access import Authenticator
from stack_pipeline.web.fields import Address, Text
from stack_pipeline.web.guard import SIGN_IN
from stack_pipeline.web.pages.marking import rename_reader
from stack_pipeline.web.rendering import redirect, render_plain
from stack_pipeline.web.site import ThisSite
from stack_pipeline.web.visit.reader import Reader, ThisReader, reader_as
from stack_pipeline.web.visit.redirects import safe_local_url

router = APIRouter()

_LAPSED = "Your sign-in has ended, so that was not done. Sign in, and try again."
_STALE = "That link does not open this server. It is out of date, or for another workspace."


@router.get(SIGN_IN)
def sign_in_page(
    request: Request,
    reader: ThisReader,
    next: Address = "",
    lapsed: bool = False,
    stale: bool = False,
) -> Response:
    """Show the form for the owner's key or the shared token."""
    return _form(request, 200, next, reader.name, _LAPSED * lapsed or _STALE * stale)


@router.post(SIGN_IN, status_code=303)
def sign_in(
    request: Request,
    site: ThisSite,
    token: Annotated[Text, Form()] = "",
    name: Annotated[Text, Form()] = "",
    next: Annotated[Address, Form()] = "",
) -> Response:
    """Sign in for 30 days, or until the key or token changes, and go on to the page `next`."""
    access: Authenticator = request.app.state.access
    role = access.role_for_secret(token) or access.role_for_secret(token.rpartition("?token=")[2])
    if role is None:
        wanted = "token" if access.is_shared else "key"
        return _form(request, 401, next, name, f"That is not the {wanted}.")
    try:
        reader = rename_reader(site, reader_as(role, request), name)
    except InputError as error:
        return _form(request, 422, next, name, str(error))
    response = RedirectResponse(safe_local_url(next) or "/", 303)
    access.sign_in(request, response, role)
    reader.remember(response)
    return response


@router.post("/sign-out", status_code=303)
def sign_out(request: Request) -> Response:
    """End the session, and forget this browser's reader. Their read marks are kept."""
    response = redirect(SIGN_IN)
    request.app.state.access.sign_out(request, response)
    Reader().remember(response)
    return response


def _form(request: Request, status: int, next: str, name: str, problem: str) -> Response:
    is_shared = request.app.state.access.is_shared
    return render_plain(
        request, "sign_in.html", status, next=next, name=name, problem=problem, is_shared=is_shared
    )
