"""Trades the server's token for a cookie."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse

from stack_pipeline.core.errors import InputError
from stack_pipeline.web.fields import Address, Text
from stack_pipeline.web.guard import SESSION_COOKIE, SIGN_IN, is_token, session_of
from stack_pipeline.web.pages.marking import named
from stack_pipeline.web.rendering import render_plain, see
from stack_pipeline.web.site import ThisSite
from stack_pipeline.web.visit.reader import Reader, ThisReader, new_guest
from stack_pipeline.web.visit.returning import own_page

router = APIRouter()

_SESSION_SECONDS = 30 * 24 * 3600


@router.get(SIGN_IN)
def sign_in_page(
    request: Request, site: ThisSite, reader: ThisReader, next: Address = "", lapsed: bool = False
) -> Response:
    """Only a server with a token has it."""
    if site.token is None:
        return see("/")
    problem = "Your sign-in has ended, so that was not done. Sign in, and try again." * lapsed
    return render_plain(request, "sign_in.html", 200, next=next, name=reader.name, problem=problem)


@router.post(SIGN_IN, status_code=303)
def sign_in(
    request: Request,
    site: ThisSite,
    reader: ThisReader,
    token: Annotated[Text, Form()] = "",
    name: Annotated[Text, Form()] = "",
    next: Annotated[Address, Form()] = "",
) -> Response:
    """Sign in for 30 days, or until the token changes, and go on to the page `next`."""
    if site.token is None:
        return see("/")
    typed = {"next": next, "name": name}
    if not is_token(token.strip(), site.token):
        return render_plain(request, "sign_in.html", 401, problem="That is not the token.", **typed)
    try:
        reader = named(site, Reader(reader.name, reader.guest or new_guest()), name)
    except InputError as error:
        return render_plain(request, "sign_in.html", 422, problem=str(error), **typed)
    response = RedirectResponse(own_page(next) or "/", 303)
    is_https = request.headers.get("origin", "").startswith("https:")
    response.set_cookie(
        SESSION_COOKIE, session_of(site.token), _SESSION_SECONDS, secure=is_https, httponly=True
    )
    reader.remember(response)
    return response


@router.post("/sign-out", status_code=303)
def sign_out() -> Response:
    """This browser forgets its sign-in and its reader. The reader's marks wait under their name."""
    response = see(SIGN_IN)
    response.delete_cookie(SESSION_COOKIE)
    Reader().remember(response)
    return response
