"""Decides who may talk to the server, and tells browsers what its pages may do."""

import hmac
from ipaddress import ip_address
from urllib.parse import quote, urlencode, urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from stack_pipeline.web.visit.returning import came_from

SESSION_COOKIE = "stacks_session"
SIGN_IN = "/sign-in"

_HEADERS = {
    "content-security-policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    # With "no-referrer", browsers would send our own forms with "Origin: null".
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "x-dns-prefetch-control": "off",
}


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def session_of(token: str) -> str:
    """What a browser keeps, so that its cookie does not give the token away."""
    return hmac.new(token.encode(errors="replace"), b"stacks session", "sha256").hexdigest()


def is_token(given: str, token: str) -> bool:
    return hmac.compare_digest(session_of(given), session_of(token))


class Guard:
    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app = app
        self._token = token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        is_static = scope["path"].startswith("/static/")

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                caching = {"cache-control": "no-cache" if is_static else "no-store"}
                MutableHeaders(scope=message).update(_HEADERS | caching)
            await send(message)

        refusal = self._refusal(Request(scope), is_open=is_static or scope["path"] == SIGN_IN)
        await (refusal or self._app)(scope, receive, send_with_headers)

    def _refusal(self, request: Request, is_open: bool) -> Response | None:
        host = request.headers.get("host", "")
        # Any site can point its own name at 127.0.0.1. With a token, that gains it nothing.
        if self._token is None and not is_loopback(_name_of(host)):
            cause = "this server answers only as localhost; to use another name, give it a token"
            return JSONResponse({"detail": cause}, 400)
        if _is_from_another_site(request, host):
            return JSONResponse({"detail": "requests from other sites are refused"}, 403)
        if self._token is None or is_open or _is_signed_in(request, self._token):
            return None
        if "text/html" in request.headers.get("accept", ""):
            return _to_sign_in(request)
        cause = "this server needs the header `Authorization: Bearer TOKEN`"
        return JSONResponse({"detail": cause}, 401, {"www-authenticate": "Bearer"})


def _to_sign_in(request: Request) -> Response:
    """And then on to the page that was wanted, or back to the form that was sent."""
    if request.method == "GET":
        query = request.scope["query_string"].decode("latin-1")
        wanted = {"next": quote(request.scope["path"]) + (query and f"?{query}")}
    else:
        wanted = {"next": came_from(request) or "/", "lapsed": "1"}
    return RedirectResponse(SIGN_IN + f"?{urlencode(wanted)}" * (wanted != {"next": "/"}), 303)


def _name_of(host: str) -> str:
    try:
        return "" if "@" in host else urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""


def _is_from_another_site(request: Request, host: str) -> bool:
    headers = request.headers
    if "origin" in headers:
        return headers["origin"].lower() not in (
            f"http://{host}".lower(),
            f"https://{host}".lower(),
        )
    # Scripts send neither header. A link from elsewhere may open a page, as that changes nothing.
    is_link = request.method == "GET" and headers.get("sec-fetch-dest") == "document"
    return headers.get("sec-fetch-site") in ("cross-site", "same-site") and not is_link


def _is_signed_in(request: Request, token: str) -> bool:
    scheme, _, given = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return is_token(given.strip(), token)
    cookie = request.cookies.get(SESSION_COOKIE, "")
    return hmac.compare_digest(cookie.encode(), session_of(token).encode())
