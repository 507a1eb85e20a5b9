"""Trades the server's token for a cookie."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from stack_pipeline.web.fields import Text
from stack_pipeline.web.guard import SESSION_COOKIE, SIGN_IN, is_token, session_of
from stack_pipeline.web.rendering import render_plain, see
from stack_pipeline.web.site import ThisSite

router = APIRouter(prefix=SIGN_IN)

_SESSION_SECONDS = 30 * 24 * 3600


@router.get("")
def sign_in_page(request: Request, site: ThisSite) -> Response:
    """Only a server with a token has it."""
    return render_plain(request, "sign_in.html", 200) if site.token else see("/")


@router.post("", status_code=303)
def sign_in(request: Request, site: ThisSite, token: Annotated[Text, Form()] = "") -> Response:
    """Sign in for 30 days, or until the token changes."""
    if site.token is None:
        return see("/")
    if not is_token(token.strip(), site.token):
        return render_plain(request, "sign_in.html", 401)
    response = see("/")
    is_https = request.headers.get("origin", "").startswith("https:")
    response.set_cookie(
        SESSION_COOKIE, session_of(site.token), _SESSION_SECONDS, secure=is_https, httponly=True
    )
    return response
