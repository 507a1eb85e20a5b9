"""Sends one request to a chat service. The address may be a secret, so errors name only its host.

It uses urllib, because httpx logs every address that it calls.
"""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from http.client import HTTPException
from time import sleep
from typing import Any
from urllib.error import HTTPError, URLError
from urllib.parse import urlsplit
from urllib.request import HTTPRedirectHandler, Request, build_opener

from stack_pipeline.core.errors import InputError, StacksError
from stack_pipeline.ingest.parsing.fields import at, label
from stack_pipeline.ingest.parsing.waits import asked_wait

RETRY_SECONDS = (1.0, 2.0, 4.0)
LONGEST_WAIT_SECONDS = 60
# Only these say that nothing was posted. After any other failure, the next delivery tries again.
_TRY_AGAIN = (429, 503)
_LONGEST_ANSWER = 1_000_000
# An answer's own words may repeat the chat or the secret, so only a code is taken from it.
_CODE = re.compile(r"[a-z]+(_[a-z]+)+|[A-Z]+(_[A-Z]+)+|[0-9]{5}")


class _NoRedirects(HTTPRedirectHandler):
    """A redirected POST turns into a GET, and would look like a success."""

    def redirect_request(self, *_: object, **__: object) -> None:
        return None


def host_of(url: str, what: str) -> str:
    """`what` is how an error calls an address that will not do."""
    with suppress(ValueError):
        parts = urlsplit(url)
        is_web = parts.scheme in ("http", "https") and parts.port != 0
        if is_web and parts.hostname and "@" not in parts.netloc:
            return parts.hostname
    raise InputError(f"{what} must be an http(s) address with no user name in it")


def request(
    method: str, url: str, body: str | None, headers: Mapping[str, str], timeout: float
) -> Any:
    """The answer, as JSON if it is that. The body is JSON unless a header says otherwise."""
    host, pauses = urlsplit(url).hostname, list(RETRY_SECONDS)
    headers = {"Content-Type": "application/json; charset=utf-8", "User-Agent": "stacks", **headers}
    while True:
        status, answer, retry_after = _ask(method, url, body, headers, timeout)
        if status < 300 and at(answer, "ok") is not False:  # Slack refuses under status 200.
            return answer
        wait = asked_wait(answer, retry_after)
        if status not in _TRY_AGAIN or not pauses or (wait or 0) > LONGEST_WAIT_SECONDS:
            code = _code(answer, f"{url} {headers}")
            raise StacksError(f"{host} answered with status {status}{code and f' ({code})'}")
        pause = pauses.pop(0)
        sleep(pause if wait is None else wait)


def _ask(
    method: str, url: str, body: str | None, headers: Mapping[str, str], timeout: float
) -> tuple[int, Any, str | None]:
    try:
        asked = Request(url, body.encode() if body else None, dict(headers), method=method)
        try:
            response = build_opener(_NoRedirects).open(asked, timeout=timeout)
        except HTTPError as refusal:
            response = refusal
        with response:
            answer = ""
            with suppress(OSError, HTTPException):  # The status has said whether it was posted.
                answer = response.read(_LONGEST_ANSWER).decode(errors="replace")
            with suppress(ValueError, RecursionError):
                answer = json.loads(answer)
            return response.status, answer, response.headers.get("Retry-After")
    except (OSError, HTTPException, ValueError) as error:
        reason = error.reason if isinstance(error, URLError) else error
        if isinstance(reason, TimeoutError):
            cause = f"gave no answer in {timeout:g} s"
        else:
            cause = f"was not reached: {getattr(reason, 'strerror', None) or 'the request failed'}"
    raise StacksError(f"{urlsplit(url).hostname} {cause}")  # Here, it chains no other error.


def _code(answer: Any, secrets: str) -> str:
    said = [label(answer, name) for name in ("errcode", "code", "error")] + [label(answer)]
    return next((one for one in said if _CODE.fullmatch(one) and one not in secrets), "")
