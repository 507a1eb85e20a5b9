"""Decides who may talk to the server, and tells browsers what its pages may do."""

from urllib.parse import quote, unquote, unquote_plus, urlencode, urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from stack_pipeline.core.addresses import is_loopback
from stack_pipeline.web.access import Authenticator
from stack_pipeline.web.visit.reader import reader_as
from stack_pipeline.web.visit.redirects import referring_page, safe_local_url

SIGN_IN = "/sign-in"
# With `?token=`, these answer at once and begin no session.
_FOR_SCRIPTS = ("/api/", "/openapi.json", "/graphql")

_CONTENT_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    # With "no-referrer", browsers would send our own forms with "Origin: null".
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "x-dns-prefetch-control": "off",
}


class Guard:
    """Lets the owner and guests through, and says which in `request.state.is_owner`."""

    def __init__(self, app: ASGIApp, access: Authenticator, policy: str = _CONTENT_POLICY) -> None:
        self._app = app
        self._access = access
        self._policy = policy

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return
        if scope["type"] == "websocket":
            is_refused = self._intercept(HTTPConnection(scope), is_public=False) is not None
            await (WebSocketClose() if is_refused else self._app)(scope, receive, send)
            return
        is_static = scope["path"].startswith("/static/")

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(
                    _HEADERS | {"cache-control": "no-cache" if is_static else "no-store"}
                )
                headers.append("content-security-policy", self._policy)  # Browsers obey them all.
            await send(message)

        is_public = is_static or scope["path"] == SIGN_IN
        answer = self._intercept(HTTPConnection(scope), is_public)
        await (answer or self._app)(scope, receive, send_with_headers)

    def _intercept(self, request: HTTPConnection, is_public: bool) -> Response | None:
        """Return a refusal or a redirect, or None to let the request through."""
        request.state.is_owner = False
        host = request.headers.get("host", "")
        # Any site can point its own name at 127.0.0.1, and only a shared app needs another name.
        if not self._access.is_shared and not is_loopback(_hostname(host)):
            cause = "this server answers only as localhost; to use another name, give it a token"
            return JSONResponse({"detail": cause}, 400)
        if _is_from_another_site(request, host):
            return JSONResponse({"detail": "requests from other sites are refused"}, 403)
        link_token = _pop_token(request)
        role = (
            self._access.role_for_request(request)
            if link_token is None
            else self._access.role_for_secret(link_token)
        )
        is_page = _is_get(request) and not request.scope["path"].startswith(_FOR_SCRIPTS)
        if role and link_token and is_page:
            response = RedirectResponse(safe_local_url(_requested_page(request)) or "/", 303)
            self._access.sign_in(request, response, role)
            reader_as(role, request).remember(response)
            return response
        if is_public:
            return None
        if role:
            request.state.is_owner = role == "owner"
            return None
        if "text/html" in request.headers.get("accept", ""):
            return _redirect_to_sign_in(request, is_stale=link_token is not None)
        cause = (
            "this server needs the header `Authorization: Bearer TOKEN`, with the key in the "
            "workspace's owner.key or the shared token"
        )
        return JSONResponse({"detail": cause}, 401, {"www-authenticate": "Bearer"})


def _pop_token(request: HTTPConnection) -> str | None:
    """Remove `token` from the query and return it, so that no page or redirect can repeat it."""
    token, kept = None, []
    for field in request.scope["query_string"].decode("latin-1").split("&"):
        name, _, value = field.partition("=")
        if unquote_plus(name) == "token":
            token = unquote(value)  # A token has no spaces, so + stands for itself.
        else:
            kept.append(field)
    request.scope["query_string"] = "&".join(kept).encode("latin-1")
    return token


def _requested_page(request: HTTPConnection) -> str:
    if request.scope["path"] == SIGN_IN:
        return request.query_params.get("next", "/")
    query = request.scope["query_string"].decode("latin-1")
    return f"{quote(request.scope['path'])}{query and f'?{query}'}"


def _redirect_to_sign_in(request: HTTPConnection, is_stale: bool) -> Response:
    """Redirect to the sign-in page, which then leads back to the page or form."""
    if _is_get(request):
        wanted = {"next": _requested_page(request)} | ({"stale": "1"} if is_stale else {})
    else:
        wanted = {"next": referring_page(request) or "/", "lapsed": "1"}
    return RedirectResponse(SIGN_IN + f"?{urlencode(wanted)}" * (wanted != {"next": "/"}), 303)


def _is_get(request: HTTPConnection) -> bool:
    return request.scope.get("method") == "GET"  # A WebSocket has no method.


def _hostname(host: str) -> str:
    try:
        return "" if "@" in host else urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""


def _is_from_another_site(request: HTTPConnection, host: str) -> bool:
    headers = request.headers
    if "origin" in headers:
        return headers["origin"].lower() not in (
            f"http://{host}".lower(),
            f"https://{host}".lower(),
        )
    # Scripts send neither header. A link from elsewhere may open a page, as that changes nothing.
    is_link = _is_get(request) and headers.get("sec-fetch-dest") == "document"
    return headers.get("sec-fetch-site") in ("cross-site", "same-site") and not is_link
