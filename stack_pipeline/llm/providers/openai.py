"""OpenAI's chat completions, which Ollama, llama.cpp, LM Studio, vLLM and many hosts speak too."""

import re
from typing import Any

import httpx2
import openai
from pydantic import BaseModel, Field, NonNegativeInt, ValidationError

from stack_pipeline.llm.outcomes import Completion, Ending, Failure, TokenCounts
from stack_pipeline.llm.prompt import Prompt
from stack_pipeline.llm.providers.base import (
    TIMED_OUT,
    Provider,
    connection_failure,
    unexpected_response,
)

_ENDINGS: dict[str | None, Ending] = {
    **dict.fromkeys((None, "stop"), "finished"),
    "length": "cut off",
    "content_filter": "declined",
}
# Some servers leave a model's reasoning in its text.
_THOUGHTS = re.compile(r"\A\s*<think>.*?</think>", re.DOTALL)
# OpenAI's own reasoning models refuse `max_tokens`, and Ollama knows nothing else.
_OPENAIS_OWN = re.compile(r"api\.openai\.com|.*\.openai\.azure\.com")


class _Usage(BaseModel):
    prompt_tokens: NonNegativeInt = 0
    completion_tokens: NonNegativeInt = 0


class _Message(BaseModel):
    content: str | None = None
    refusal: str | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class _Reply(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None


class OpenAIProvider(Provider):
    def send(self, prompt: Prompt) -> Completion | Failure:
        provider, connection = self, self.connection()

        class Metered(httpx2.Client):
            def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
                with provider.attempt(prompt) as reservation:
                    response = super().send(request, **options)
                    provider.charge(reservation, response)
                    return response

        with openai.OpenAI(
            api_key=self.server.key() or "none",  # With no key, it would look for one itself.
            base_url=self.server.address,
            timeout=connection["timeout"],
            max_retries=self.settings.retries,
            http_client=Metered(**connection),
        ) as client:
            try:
                response = client.chat.completions.with_raw_response.create(**request_body(prompt))
            except openai.APIStatusError as error:
                return self.failure(error.status_code, error.message, error.code)
            except openai.APITimeoutError:
                return TIMED_OUT
            except openai.APIError as error:
                return connection_failure(error)
            return self.parse_completion(response.http_response)

    def parse_completion(self, response: httpx2.Response) -> Completion | Failure:
        try:
            reply = _Reply.model_validate_json(response.read())
        except ValidationError:
            return unexpected_response(response)
        choice, usage = reply.choices[0], reply.usage or _Usage()
        ending = _ENDINGS.get(choice.finish_reason, "broken")
        return Completion(
            text=_THOUGHTS.sub("", choice.message.content or ""),
            ending="declined" if choice.message.refusal else ending,
            tokens=TokenCounts(usage.prompt_tokens, usage.completion_tokens),
        )


def request_body(prompt: Prompt) -> dict[str, Any]:
    """Return the arguments of `chat.completions.create`."""
    limit = "max_completion_tokens" if _OPENAIS_OWN.fullmatch(prompt.server.place) else "max_tokens"
    schema = {"name": "reply", "schema": prompt.schema, "strict": True}
    return {
        "model": prompt.server.model,
        limit: prompt.max_tokens,
        "messages": [
            {"role": "system", "content": prompt.system},
            *({"role": turn.role, "content": turn.text} for turn in prompt.turns),
        ],
        "response_format": {"type": "json_schema", "json_schema": schema},
    }
