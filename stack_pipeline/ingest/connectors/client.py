"""Reads JSON from a chat service, with retries and time limits. It follows no redirect."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from json import loads
from time import monotonic, sleep
from typing import Any

import httpx2

from stack_pipeline.core.errors import StacksError
from stack_pipeline.core.formatting import duration
from stack_pipeline.core.transport import Transport
from stack_pipeline.ingest.parsing.fields import at, label
from stack_pipeline.text.cleaning import shorten

TIMEOUT_SECONDS = 30.0  # of silence; a whole answer may take four times as long
RETRY_SECONDS = (1.0, 2.0, 4.0, 8.0)
RATE_LIMIT_TRIES = 8
LONGEST_WAIT_SECONDS = 120
RENEWALS = 3  # for one request: the token that another process stored may have expired too
# Discord requires this form, and the others take any.
_AGENT = "DiscordBot (stack-pipeline, 1)"
# Slack reports these under HTTP 200.
_BAD_TOKEN = ("invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive")
_TEMPORARY_ERRORS = ("internal_error", "fatal_error", "service_unavailable", "request_timeout")
_MATRIX_CODE = re.compile(r"M_[A-Z_]{1,40}")


class ServiceError(StacksError):
    """The service failed. Another try or another channel may still work."""


class FatalServiceError(ServiceError):
    """No further request can succeed for now."""


class NoChannelsError(FatalServiceError):
    """The token is valid, but it may see no channel."""


class RefusalError(ServiceError):
    """The service understood the request and refused it."""

    def __init__(self, text: str, status: int, answer: Any, location: str = "") -> None:
        super().__init__(text)
        self.status = status
        self.answer = answer
        self.location = location  # of a redirect


@dataclass(frozen=True, slots=True)
class _Reply:
    status: int  # 0 if none came
    answer: Any  # None if it is not JSON
    headers: httpx2.Headers
    cause: str


class Client:
    """`authorization` is the header's value, if any. `token` is hidden in all error messages."""

    def __init__(self, url: str, authorization: str = "", token: str = "") -> None:
        # It gets the words of a refusal, and returns another bearer token or raises.
        self.renew: Callable[[str], str] | None = None
        headers = {"User-Agent": _AGENT}
        self._http = httpx2.Client(
            base_url=url, headers=headers, timeout=TIMEOUT_SECONDS, transport=Transport()
        )
        self._host = self._http.base_url.netloc.decode()
        self._secrets: list[str] = []
        if authorization:
            self._authorize(authorization, token)

    def _authorize(self, authorization: str, token: str) -> None:
        self._http.headers["Authorization"] = authorization
        self._secrets += [authorization.split()[-1], token.rpartition(":")[2] or token]

    def close(self) -> None:
        self._http.close()

    def get(self, path: str, **query: str | int | None) -> Any:
        """Return the JSON answer, after any retries. Parameters that are None are left out."""
        return self._request(path, {k: v for k, v in query.items() if v is not None}, None)

    def post(self, path: str, body: Mapping[str, Any]) -> Any:
        """Send a request to sign in or out, which must be safe to repeat. Return the answer."""
        return self._request(path, {}, body)

    def _request(
        self, path: str, query: dict[str, str | int], body: Mapping[str, Any] | None
    ) -> Any:
        pauses, limited, renewed = list(RETRY_SECONDS), 0, 0
        while True:
            reply = self._send(path, query, body)
            status, error = reply.status, label(reply.answer, "error")
            said = f"{self._host} {reply.cause}"
            if self._secrets and (status == 401 or error in _BAD_TOKEN):
                if not self.renew or renewed == RENEWALS:
                    raise FatalServiceError(f"the token is wrong or was revoked: {said}")
                token, renewed = self.renew(said.rstrip(".")), renewed + 1
                self._authorize(f"Bearer {token}", token)
            elif status == 429 or error == "ratelimited":
                asked = retry_delay(reply.answer, reply.headers.get("Retry-After"))
                wait, limited = RETRY_SECONDS[-1] if asked is None else asked, limited + 1
                if wait > LONGEST_WAIT_SECONDS or limited == RATE_LIMIT_TRIES:
                    raise FatalServiceError(
                        f"{self._host} limits the rate, and asks for {duration(wait)}"
                    )
                sleep(wait)
            elif status in (0, 408) or status >= 500 or error in _TEMPORARY_ERRORS:
                if not pauses:
                    raise ServiceError(said)
                sleep(pauses.pop(0))
            elif status >= 300 or at(reply.answer, "ok") is False:
                raise RefusalError(said, status, reply.answer, reply.headers.get("Location", ""))
            else:
                # Discord blocks an address that runs into its limits too often.
                if reply.headers.get("X-RateLimit-Remaining") == "0":
                    wait = _parse_seconds(reply.headers.get("X-RateLimit-Reset-After")) or 0
                    sleep(min(wait, LONGEST_WAIT_SECONDS))
                return reply.answer

    def _send(
        self, path: str, query: dict[str, str | int], sent: Mapping[str, Any] | None
    ) -> _Reply:
        method = "GET" if sent is None else "POST"
        deadline, body = monotonic() + 4 * TIMEOUT_SECONDS, bytearray()
        try:
            with self._http.stream(method, path, params=query, json=sent) as response:
                for chunk in response.iter_bytes():
                    body += chunk
                    if monotonic() > deadline:
                        raise httpx2.ReadTimeout("the answer never ended")
        except httpx2.TimeoutException:
            return _Reply(0, None, httpx2.Headers(), "did not answer in time")
        except httpx2.RequestError as error:
            return _Reply(
                0, None, httpx2.Headers(), f"cannot be reached: {self._hide_token(str(error))}"
            )
        status, answer = response.status_code, None
        with suppress(ValueError, RecursionError):
            answer = loads(body)
        if response.is_success and not isinstance(answer, dict | list):
            return _Reply(0, None, response.headers, "answered with something that is not JSON")
        words = next(filter(None, (label(answer, key) for key in ("error", "message", "msg"))), "")
        if response.has_redirect_location:  # Following it would take the token elsewhere.
            words = f"moved to {response.headers['Location']}"
        if sent:  # The words may repeat a password, and even hiding it there would give it away.
            words = code if _MATRIX_CODE.fullmatch(code := label(answer, "errcode")) else ""
        parts = ("" if response.is_success else f"HTTP {status}", self._hide_token(words))
        return _Reply(status, answer, response.headers, f"said {', '.join(filter(None, parts))}")

    def _hide_token(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[token]")
        return shorten(text, 200)


def retry_delay(answer: Any, header: str | None) -> float | None:
    """Return the seconds to wait, from a service's JSON answer or its Retry-After header."""
    delays = (
        _parse_seconds(at(answer, "retry_after")),  # Discord
        _parse_seconds(at(answer, "retry-after")),  # Zulip
        _parse_seconds(at(answer, "retry_after_ms"), per_second=1000),  # Matrix
        _parse_seconds(header),
    )
    return next((delay for delay in delays if delay is not None), None)


def _parse_seconds(value: Any, per_second: int = 1) -> float | None:
    try:
        return float(value) / per_second if float(value) >= 0 else None
    except (TypeError, ValueError):
        return None


def require_list(answer: Any, *path: str) -> list[Any]:
    """Return the list at a path. Raise if it is missing, as messages would be skipped."""
    if isinstance(found := at(answer, *path), list):
        return found
    raise ServiceError(f"the answer has no list of {path[-1] if path else 'results'}; check --url")


class PagingGuard:
    """Raises when a server repeats a page, or keeps sending empty ones."""

    _MAX_EMPTY_PAGES = 1000

    def __init__(self) -> None:
        self._seen: set[object] = set()
        self._empty = 0

    def step(self, position: object, is_empty: bool = False) -> None:
        self._empty = self._empty + 1 if is_empty else 0
        if position in self._seen or self._empty > self._MAX_EMPTY_PAGES:
            raise ServiceError("the service's pages never end")
        self._seen.add(position)
