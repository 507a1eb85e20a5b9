"""Sends a request to a chat service. The address may be a secret, so errors name only its host."""

import json
import logging
import re
from collections.abc import Mapping
from contextlib import suppress
from time import sleep
from typing import Any
from urllib.parse import urlsplit

import httpx2

from stack_pipeline.core.errors import InputError, StacksError
from stack_pipeline.core.transport import Transport
from stack_pipeline.ingest.connectors.client import retry_delay
from stack_pipeline.ingest.parsing.fields import label
from stack_pipeline.services.delivery.answers import Answer

RETRY_SECONDS = (1.0, 2.0, 4.0)
LONGEST_WAIT_SECONDS = 60
# Only these say that nothing was posted. After any other failure, the next delivery tries again.
_TRY_AGAIN = (429, 503)
_LONGEST_ANSWER = 1_000_000
_HEADERS = {
    "Content-Type": "application/json; charset=utf-8",
    "User-Agent": "stacks",
    "Accept-Encoding": "identity",  # so that the limit on an answer's size holds
}
# An answer's own words may repeat the chat or the secret, so only a code is taken from it.
_CODE = re.compile(r"[a-z]+(_[a-z]+)+|[A-Z]+(_[A-Z]+)+|[0-9]{5}")

# Below this level they log each address and header, and a webhook's address is its secret.
for _library in ("httpx2", "httpcore2"):
    logging.getLogger(_library).setLevel(logging.WARNING)


class RefusedPostError(StacksError):
    """The service answered, but not with a success."""

    def __init__(self, text: str, status: int) -> None:
        super().__init__(text)
        self.status = status


def check_address(url: str, what: str) -> None:
    """Raise unless the URL is http(s) with no user name. The error calls it `what`."""
    with suppress(ValueError):
        parts = urlsplit(url)
        is_web = parts.scheme in ("http", "https") and parts.port != 0
        if is_web and parts.hostname and "@" not in parts.netloc:
            return
    raise InputError(f"{what} must be an http(s) address with no user name in it")


def request(
    method: str, url: str, body: str | None, headers: Mapping[str, str], timeout: float
) -> Answer:
    """Return the answer, or raise if it is a refusal. The body is JSON unless a header says not."""
    host, pauses = urlsplit(url).hostname, list(RETRY_SECONDS)
    headers = {**_HEADERS, **headers}
    while True:
        status, content, retry_after = _send(method, url, body, headers, timeout)
        answer = Answer.unwrapped(host or "", status, content)
        if not answer.is_refusal:
            return answer
        wait = retry_delay(content, retry_after)
        if answer.status not in _TRY_AGAIN or not pauses or (wait or 0) > LONGEST_WAIT_SECONDS:
            code = _code(content, f"{url} {headers}")
            said = f"status {answer.status}" if answer.status >= 300 else "an error"
            text = f"{host} answered with {said}{code and f' ({code})'}"
            raise RefusedPostError(text, answer.status)
        pause = pauses.pop(0)
        sleep(pause if wait is None else wait)


def _send(
    method: str, url: str, body: str | None, headers: Mapping[str, str], timeout: float
) -> tuple[int, Any, str | None]:
    """Send the request once. Return the status, the answer and the Retry-After header."""
    try:
        # Redirects are not followed: a redirected POST turns into a GET, and looks like a success.
        with (
            httpx2.Client(transport=Transport(), timeout=timeout) as client,
            client.stream(method, url, content=body or None, headers=headers) as response,
        ):
            return response.status_code, _read_answer(response), response.headers.get("Retry-After")
    except httpx2.TimeoutException:
        cause = f"gave no answer in {timeout:g} s"
    except (httpx2.ConnectError, InputError) as error:  # These name no path, and no header.
        cause = f"was not reached: {error}"
    except (httpx2.HTTPError, httpx2.InvalidURL, OSError, ValueError):
        cause = "was not reached: the request failed"
    # It is raised out here, so that it chains no error that holds the address.
    raise StacksError(f"{urlsplit(url).hostname} {cause}")


def _read_answer(response: httpx2.Response) -> Any:
    """Return the start of the body, as JSON if it is that and otherwise as text."""
    body = bytearray()
    with suppress(httpx2.HTTPError):  # It may be posted, so it must not be sent again.
        for chunk in response.iter_raw():
            body += chunk
            if len(body) >= _LONGEST_ANSWER:
                break
    text = body[:_LONGEST_ANSWER].decode(errors="replace")
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    return text


def _code(answer: Any, secrets: str) -> str:
    said = [label(answer, name) for name in ("errcode", "code", "error")] + [label(answer)]
    return next((one for one in said if _CODE.fullmatch(one) and one not in secrets), "")
