"""Anthropic's Messages API."""

from functools import cached_property, partial
from typing import Any

import anthropic
import httpx2
from pydantic import BaseModel, NonNegativeInt, ValidationError

from stack_pipeline.llm.outcomes import Completion, Ending, Failure, TokenCounts
from stack_pipeline.llm.prompt import CHARACTERS_PER_TOKEN, Prompt, compact_json
from stack_pipeline.llm.providers.base import TIMED_OUT, Provider, unexpected_response

_SMALLEST_CACHED_TOKENS = 512
_ENDINGS: dict[str | None, Ending] = {
    **dict.fromkeys((None, "end_turn", "stop_sequence"), "finished"),
    **dict.fromkeys(("max_tokens", "model_context_window_exceeded"), "cut off"),
    "refusal": "declined",
}


class _Usage(BaseModel):
    input_tokens: NonNegativeInt
    output_tokens: NonNegativeInt
    cache_creation_input_tokens: NonNegativeInt | None = None
    cache_read_input_tokens: NonNegativeInt | None = None


class _Block(BaseModel):
    type: str
    text: str = ""


class _Message(BaseModel):
    content: list[_Block]
    stop_reason: str | None = None
    usage: _Usage


class _Model(BaseModel):
    id: str
    max_input_tokens: int | None = None


class _Models(BaseModel):
    data: list[_Model]


class AnthropicProvider(Provider):
    def send(self, prompt: Prompt) -> Completion | Failure:
        client = self._client.with_options(middleware=[partial(self._attempt, prompt)])
        try:
            response = client.messages.with_raw_response.create(**request_body(prompt))
        except anthropic.APIStatusError as error:
            said = error.api_message or error.message
            return self.failure(error.status_code, said, error.error_code)
        except anthropic.APITimeoutError:
            return TIMED_OUT
        except anthropic.APIError as error:
            return self.connection_failure(error)
        return self.parse_completion(response.http_response)

    def parse_completion(self, response: httpx2.Response) -> Completion | Failure:
        try:
            message = _Message.model_validate_json(response.read())
        except ValidationError:
            return unexpected_response(response)
        usage = message.usage
        return Completion(
            text="".join(block.text for block in message.content if block.type == "text"),
            ending=_ENDINGS.get(message.stop_reason, "broken"),
            tokens=TokenCounts(
                usage.input_tokens,
                usage.output_tokens,
                usage.cache_creation_input_tokens or 0,
                usage.cache_read_input_tokens or 0,
            ),
        )

    def list_models(self) -> dict[str, int | None] | Failure:
        try:
            response = self._client.models.with_raw_response.list(limit=100).http_response
            listed = _Models.model_validate_json(response.read())
        except anthropic.APIStatusError as error:
            return self.listing_failure(error.status_code)
        except anthropic.APIError as error:
            return self.connection_failure(error)
        except ValidationError:
            return unexpected_response(response)
        return {one.id: one.max_input_tokens for one in listed.data}

    @cached_property
    def _client(self) -> anthropic.Anthropic:
        connection = self.connection()
        return anthropic.Anthropic(
            api_key=self.server.key() or "none",  # With no key, it would look for one itself.
            base_url=self.server.address,
            timeout=connection["timeout"],
            max_retries=self.settings.retries,
            http_client=httpx2.Client(**connection),
            open_telemetry=False,
        )

    def _attempt(
        self, prompt: Prompt, request: anthropic.APIRequest, call_next: anthropic.CallNext
    ) -> anthropic.APIResponse[Any]:
        with self.attempt(prompt) as reservation:
            response = call_next(request)
            self.charge(reservation, response.http_response)
            return response


def request_body(prompt: Prompt) -> dict[str, Any]:
    """Return the arguments of `messages.create`."""
    system: dict[str, Any] = {"type": "text", "text": prompt.system}
    prefix_tokens = len(prompt.system + compact_json(prompt.schema)) // CHARACTERS_PER_TOKEN
    if prompt.is_recurring and prefix_tokens >= _SMALLEST_CACHED_TOKENS:
        system["cache_control"] = {"type": "ephemeral"}
    output: dict[str, Any] = {"format": {"type": "json_schema", "schema": prompt.schema}}
    return {
        "model": prompt.server.model,
        "max_tokens": prompt.max_tokens,
        "system": [system],
        "messages": [{"role": turn.role, "content": turn.text} for turn in prompt.turns],
        "output_config": output | ({"effort": prompt.effort} if prompt.effort else {}),
    }
