"""What every provider shares: the connection, the caps on each try, and what an error means."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpx2

from stack_pipeline.core.errors import InputError, StacksError
from stack_pipeline.core.settings.claude import ClaudeSettings
from stack_pipeline.core.transport import ProxyError, Transport
from stack_pipeline.llm.gateway.budget import Budget, Reservation
from stack_pipeline.llm.gateway.prices import cost, price_of
from stack_pipeline.llm.outcomes import RATE_LIMITED, Completion, Failure, TokenCounts
from stack_pipeline.llm.prompt import Prompt
from stack_pipeline.llm.servers import Server, redact_api_keys
from stack_pipeline.text.cleaning import shorten

TIMED_OUT = Failure("the request timed out", is_content_error=False, may_be_content=True)

_FRAMING_TOKENS = 500  # what an API may add to a prompt, for turns and structured output
_NO_CREDIT = re.compile("credit balance|billing|usage limit|spend limit", re.IGNORECASE)
_SPEND_LIMIT = re.compile("spend_limit_reached|insufficient_quota")  # in the codes of some 429s
_BAD_SETTING = re.compile(r"\bmodel\b|effort|output_config", re.IGNORECASE)
_TOO_LONG = re.compile("too long|context (window|limit|length|size)", re.IGNORECASE)
_PLAIN_HEADERS = re.compile(
    r"host|accept.*|content-.*|connection|user-agent|anthropic-version|x-stainless-.*"
)


class Provider(ABC):
    def __init__(self, server: Server, settings: ClaudeSettings, budget: Budget) -> None:
        self.server, self.settings, self._budget = server, settings, budget
        self._price = price_of(server.model, settings)

    @abstractmethod
    def send(self, prompt: Prompt) -> Completion | Failure:
        """Send the prompt. Raises `StacksError` if no other request could succeed either."""

    @abstractmethod
    def parse_completion(self, response: httpx2.Response) -> Completion | Failure:
        """Validate a successful response, as the SDKs accept any body, even a proxy's page."""

    @abstractmethod
    def list_models(self) -> dict[str, int | None] | Failure:
        """Return the server's models, each with its context size where the list tells it."""

    def loaded_context(self) -> int | None:
        """Return the context size that the server has loaded the model with, if it tells."""
        return None

    def connection(self) -> dict[str, Any]:
        """Return the arguments of `httpx2.Client`: no redirects, and no proxy for this machine."""
        seconds = self.server.timeout_seconds
        return {
            "timeout": httpx2.Timeout(seconds, connect=min(10, seconds)),
            "follow_redirects": False,
            "transport": Transport(use_proxy=not self.server.is_local),
            "event_hooks": {"request": [] if self.server.key() else [_drop_credentials]},
        }

    @contextmanager
    def attempt(self, prompt: Prompt) -> Iterator[Reservation]:
        """Reserve the cost of one try within an SDK's retries.

        A try with no reply can be billed.
        """
        most = len(prompt.text.encode()) + _FRAMING_TOKENS  # A token is at least a byte.
        worst_case = max(
            self._amount(TokenCounts(input=most, output=prompt.max_tokens)),
            self._amount(TokenCounts(cache_write=most, output=prompt.max_tokens)),
        )
        with self._budget.reserving(worst_case) as reservation:
            try:
                yield reservation
            except Exception as error:
                unsent = httpx2.ConnectError | httpx2.ConnectTimeout | InputError
                if isinstance(error, unsent) or isinstance(error.__cause__, unsent):
                    reservation.amount = 0
                raise

    def charge(self, reservation: Reservation, response: httpx2.Response) -> None:
        """Charge what the try cost, and stop the SDK from retrying where waiting will not help."""
        if response.is_success:
            completion = self.parse_completion(response)
            if isinstance(completion, Completion) and completion.tokens != TokenCounts():
                reservation.amount = self._amount(completion.tokens)
            return
        reservation.amount = 0
        if _SPEND_LIMIT.search(response.read().decode(errors="replace")):
            response.headers["x-should-retry"] = "false"
        for name, seconds_each in (("retry-after-ms", 0.001), ("retry-after", 1)):
            try:
                wait = float(response.headers.get(name, 0)) * seconds_each
            except ValueError:
                del response.headers[name]  # a date: the SDK's own short back-off will do
                continue
            if wait > self.settings.longest_wait_seconds:
                response.headers["x-should-retry"] = "false"

    def failure(self, status: int, message: object, code: str | None) -> Failure:
        """Turn an error response into a `Failure`, or raise if every request would get it."""
        said = shorten(redact_api_keys(str(message), self.server.pasted_key), 300)
        model, fatal = self.server.model, ""
        if status == 401:
            raise self.server.key_refused() from None
        if _SPEND_LIMIT.search(str(code)):
            fatal = f"the account behind the API key is at its spend limit: {said}"
        elif status == 402 or (status in (400, 403) and _NO_CREDIT.search(said)):
            fatal = f"the account behind the API key has no credit left: {said}"
        elif status == 403:
            fatal = f"the API key has no permission to use {model}: {said}"
        elif status == 404:
            fatal = self._not_found(said)
        elif status == 400 and _BAD_SETTING.search(said) and not _TOO_LONG.search(said):
            fatal = f"the API rejects the settings for {model}: {said}"
        if fatal:
            raise StacksError(fatal) from None
        if status in (400, 413, 422):
            why = " as too long" if _TOO_LONG.search(said) else ""
            return Failure(f"the request was rejected{why}", True, said)
        causes = {429: RATE_LIMITED, 529: "the service was overloaded"}
        cause = causes.get(status, f"the service failed with status {status}")
        return Failure(cause, False, said, may_be_content=status == 500)

    def connection_failure(self, error: Exception) -> Failure:
        cause, place = error.__cause__ or error, self.server.place
        if isinstance(cause, ProxyError | InputError):
            return Failure(f"the connection failed to {place}: {cause}", False)
        if "refused" in str(cause).lower():
            return Failure(f"the connection failed: no server is running at {place}", False)
        return Failure(f"the connection failed to {place}", False, str(cause), may_be_content=True)

    def listing_failure(self, status: int) -> Failure:
        """Explain an error response to a request for the list of models."""
        causes = {401: str(self.server.key_refused()), 404: self._not_found("")}
        return Failure(causes.get(status, f"the service failed with status {status}"), False)

    def _not_found(self, said: str) -> str:
        """Explain a 404, which is of the model or else of the address."""
        server = self.server
        address, wants_v1 = server.address.rstrip("/"), server.provider == "openai"
        if "model" in said.lower():
            return (
                f"the API at {server.place} knows no model {server.model}: check "
                f"{server.model_setting}; `stacks writer` lists the models"
            )
        if address.endswith("/v1") == wants_v1:
            return f"there is no such API at {server.place}: check the server's address"
        fix = "lacks /v1 at its end" if wants_v1 else "must not end in /v1"
        return f"there is no such API at {server.place}: the server's address {fix}"

    def _amount(self, tokens: TokenCounts) -> float:
        """Return what the tokens take of the budget: dollars, or themselves with no known price."""
        return cost(tokens, self._price) if self._price else tokens.all_input + tokens.output


def unexpected_response(response: httpx2.Response) -> Failure:
    return Failure("the server did not answer as the API does", False, response.text[:2000])


def _drop_credentials(request: httpx2.Request) -> None:
    """Remove the headers that an SDK took from the environment, as they are for another server."""
    for name in list(request.headers):
        if not _PLAIN_HEADERS.fullmatch(name):
            del request.headers[name]
