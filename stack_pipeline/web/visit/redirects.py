"""Redirects after a form, and the values that are kept for the page that the redirect leads to."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from secrets import token_urlsafe
from threading import Lock
from time import monotonic
from typing import TypeVar
from urllib.parse import urlsplit

from starlette.requests import HTTPConnection, Request
from starlette.responses import RedirectResponse

_MAX_VALUES = 200
_LIFETIME_SECONDS = 3600
_Value = TypeVar("_Value")


class FlashStore:
    """Holds values in memory for the next request, for up to an hour.

    So a form can answer with a redirect, and Back or Reload never sends it again.
    """

    def __init__(self) -> None:
        self._lock = Lock()
        self._values: dict[str, tuple[float, object]] = {}

    def put(self, value: object) -> str:
        """Store the value, and return a random key for it."""
        key = token_urlsafe(12)
        with self._lock:
            self._values[key] = (monotonic() + _LIFETIME_SECONDS, value)
        return key

    def get(self, key: str, kind: type[_Value]) -> _Value | None:
        """Return the value, or None if it has expired or is not of this `kind`."""
        with self._lock:
            latest = list(self._values.items())[-_MAX_VALUES:]
            self._values = {name: kept for name, kept in latest if kept[0] > monotonic()}
            _, value = self._values.get(key, (0, None))
        return value if isinstance(value, kind) else None

    def pop(self, key: str, kind: type[_Value]) -> _Value | None:
        """Return the value as `get` does, and remove it."""
        value = self.get(key, kind)
        with self._lock:
            return value if value and self._values.pop(key, None) else None


NOTICE_COOKIE = "stacks_notice"
_OWN_PAGE = re.compile(r"/(?![/\\])[!-~]{0,4000}")


@dataclass(frozen=True)
class Notice:
    """Shown once, over whatever page comes next."""

    text: str
    is_bad: bool = False
    undo: str = ""  # the address of the form that takes it back
    fields: Mapping[str, object] = field(default_factory=dict)  # of that form


def safe_local_url(address: str) -> str | None:
    """Return the address, or None if it could lead to another site."""
    return address if _OWN_PAGE.fullmatch(address) else None


def referring_page(request: HTTPConnection) -> str | None:
    """Return the page of this app that the request came from. Scripts name none."""
    try:
        page = urlsplit(request.headers.get("referer", ""))
    except ValueError:
        return None
    is_ours = page.netloc.lower() == request.headers.get("host", "").lower()
    return safe_local_url(page.path + (page.query and f"?{page.query}")) if is_ours else None


def go_back(request: Request, notice: Notice | None = None, home: str = "/") -> RedirectResponse:
    """Redirect to the referring page, or else to `home`, and show the notice there."""
    return redirect_with(request, referring_page(request) or home, notice)


def redirect_with(request: Request, address: str, notice: Notice | None) -> RedirectResponse:
    """Redirect to one of our pages, and show the notice there."""
    response = RedirectResponse(address, 303)
    if notice:
        response.set_cookie(NOTICE_COOKIE, request.app.state.site.flash.put(notice), httponly=True)
    return response
