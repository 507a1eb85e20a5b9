"""The only code that touches the `anthropic` SDK, which is slow to import."""

import os
import re
from functools import partial
from typing import Any

import anthropic
import httpx2
from pydantic import BaseModel, NonNegativeInt, ValidationError

from stack_pipeline.core.errors import StacksError
from stack_pipeline.core.settings.claude import ClaudeSettings
from stack_pipeline.core.text import shorten
from stack_pipeline.models.llm.gateway.budget import Budget
from stack_pipeline.models.llm.gateway.credentials import api_key, without_key
from stack_pipeline.models.llm.gateway.prices import cost, price_of
from stack_pipeline.models.llm.outcomes import RATE_LIMITED, Completion, Failure, Tokens
from stack_pipeline.models.llm.prompt import Body, prompt_text

_FRAMING_TOKENS = 500  # what the API may add to a prompt, for turns and structured output
_NO_CREDIT = re.compile("credit balance|billing|usage limit|spend limit", re.IGNORECASE)
_SPEND_LIMIT = "spend_limit_reached"  # how several error codes end
_BAD_SETTING = re.compile(r"\bmodel\b|effort|output_config", re.IGNORECASE)
_TOO_LONG = re.compile("too long|context (window|limit)", re.IGNORECASE)


class _Usage(BaseModel):
    input_tokens: NonNegativeInt
    output_tokens: NonNegativeInt
    cache_creation_input_tokens: NonNegativeInt | None = None
    cache_read_input_tokens: NonNegativeInt | None = None


class _Block(BaseModel):
    type: str
    text: str = ""


class _Message(BaseModel):
    """The SDK takes any body on trust, also a proxy's page of HTML."""

    content: list[_Block]
    stop_reason: str | None = None
    usage: _Usage


class Transport:
    def __init__(self, settings: ClaudeSettings, budget: Budget) -> None:
        self._settings = settings
        self._budget = budget
        self._client = anthropic.Anthropic(
            api_key=api_key(),
            base_url=_base_url(),
            timeout=anthropic.Timeout(
                settings.timeout_seconds, connect=min(10, settings.timeout_seconds)
            ),
            max_retries=settings.retries,
            open_telemetry=False,
        )

    def send(self, body: Body) -> Completion | Failure:
        """Raises where no other request could fare better."""
        client = self._client.with_options(middleware=[partial(self._attempt, body)])
        try:
            response = client.messages.with_raw_response.create(**body)
        except anthropic.APIStatusError as error:
            return _failure(error, body["model"])
        except anthropic.APITimeoutError:
            return Failure("the request timed out", of_content=False)
        except anthropic.APIError as error:
            return Failure("the connection failed", False, str(error.__cause__ or error))
        return _completion(response.http_response)

    def _attempt(
        self, body: Body, request: anthropic.APIRequest, call_next: anthropic.CallNext
    ) -> anthropic.APIResponse[Any]:
        """One try inside the SDK's retries. Each can be billed, even if its reply never comes."""
        price = price_of(body["model"], self._settings)
        # A token is at least a byte.
        most = len(prompt_text(body).encode()) + _FRAMING_TOKENS
        worst_case = max(
            cost(Tokens(input=most, output=body["max_tokens"]), price),
            cost(Tokens(cache_write=most, output=body["max_tokens"]), price),
        )
        with self._budget.holding(worst_case) as hold:
            try:
                response = call_next(request)
            except anthropic.APIConnectionError as error:
                if isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout):
                    hold.dollars = 0
                raise
            if not response.http_response.is_success:
                hold.dollars = 0
                _refuse_retry_at_spend_limit(response.http_response)
                self._refuse_long_wait(response.http_response.headers)
            elif isinstance(completion := _completion(response.http_response), Completion):
                hold.dollars = cost(completion.tokens, price)
            return response

    def _refuse_long_wait(self, headers: httpx2.Headers) -> None:
        """The SDK would sleep for as long as the server tells it to."""
        for name, seconds_each in (("retry-after-ms", 0.001), ("retry-after", 1)):
            try:
                wait = float(headers.get(name, 0)) * seconds_each
            except ValueError:
                del headers[name]  # a date: the SDK's own short back-off will do
                continue
            if wait > self._settings.longest_wait_seconds:
                headers["x-should-retry"] = "false"


def _refuse_retry_at_spend_limit(response: httpx2.Response) -> None:
    """The SDK retries every 429, but waiting does not cure this one."""
    if _SPEND_LIMIT.encode() in response.read():
        response.headers["x-should-retry"] = "false"


def _base_url() -> str:
    address = os.environ.get("ANTHROPIC_BASE_URL", "").strip() or "https://api.anthropic.com"
    try:
        url = httpx2.URL(address)
    except httpx2.InvalidURL:
        url = httpx2.URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise StacksError("ANTHROPIC_BASE_URL must be an address that starts with http(s)://")
    return address


def _completion(response: httpx2.Response) -> Completion | Failure:
    try:
        message = _Message.model_validate_json(response.read())
    except ValidationError:
        return Failure("the server did not answer as the API does", False, response.text[:2000])
    usage = message.usage
    return Completion(
        text="".join(block.text for block in message.content if block.type == "text"),
        stop_reason=message.stop_reason or "end_turn",
        tokens=Tokens(
            usage.input_tokens,
            usage.output_tokens,
            usage.cache_creation_input_tokens or 0,
            usage.cache_read_input_tokens or 0,
        ),
    )


def _failure(error: anthropic.APIStatusError, model: str) -> Failure:
    status = error.status_code
    said = shorten(without_key(str(error.api_message or error.message)), 300)
    if status == 401:
        raise StacksError("the API refused the key: check ANTHROPIC_API_KEY") from None
    if (error.error_code or "").endswith(_SPEND_LIMIT):
        raise StacksError(f"the account behind the API key is at its spend limit: {said}") from None
    if status == 402 or (status in (400, 403) and _NO_CREDIT.search(said)):
        raise StacksError(f"the account behind the API key has no credit left: {said}") from None
    if status == 403:
        raise StacksError(f"the API key has no permission to use {model}: {said}") from None
    if status == 404:
        raise StacksError(
            f"the API knows no model {model}: check the settings claude.grouping_model and "
            "claude.writing_model, and ANTHROPIC_BASE_URL if you set it"
        ) from None
    if status == 400 and _BAD_SETTING.search(said) and not _TOO_LONG.search(said):
        raise StacksError(f"the API rejects the claude settings for {model}: {said}") from None
    if status in (400, 413, 422):
        return Failure("the request was rejected", True, said)
    causes = {429: RATE_LIMITED, 529: "the service was overloaded"}
    return Failure(causes.get(status, f"the service failed with status {status}"), False, said)
