"""OpenAI's chat completions, which Ollama, llama.cpp, LM Studio, vLLM and many hosts speak too."""

import re
from collections.abc import Collection
from functools import cached_property
from typing import Any, TypeVar

import httpx2
import openai
from pydantic import AliasChoices, AliasPath, BaseModel, Field, NonNegativeInt, ValidationError

from stack_pipeline.llm.outcomes import Completion, Ending, Failure, TokenCounts
from stack_pipeline.llm.prompt import Prompt
from stack_pipeline.llm.providers.base import TIMED_OUT, Provider, unexpected_response

_ENDINGS: dict[str | None, Ending] = {
    **dict.fromkeys((None, "stop"), "finished"),
    "length": "cut off",
    "content_filter": "declined",
}
# Some servers leave a model's reasoning in its text.
_THOUGHTS = re.compile(r"\A\s*<think>.*?</think>", re.DOTALL)
_TEMPERATURE = 0.2  # Ollama takes 1.0 if none is given, whatever the model's own is.
# The fields that only some models take, each with the words of a server that refuses it.
_REFUSALS = {
    "temperature": re.compile("temperature"),
    "reasoning_effort": re.compile("reasoning|think"),
    "max_tokens": re.compile("max_completion_tokens"),
}
# What vLLM, OpenRouter, Groq and Mistral call a model's context size.
_CONTEXT_NAMES = ("max_model_len", "context_length", "context_window", "max_context_length")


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


class _Model(BaseModel):
    id: str = Field(validation_alias=AliasChoices("id", "name"))
    context: int | None = Field(None, validation_alias=AliasChoices(*_CONTEXT_NAMES))


class _Models(BaseModel):
    """The reply to `/v1/models`, or to Ollama's `/api/ps`."""

    data: list[_Model] | None = Field(validation_alias=AliasChoices("data", "models"))


class _LlamaProperties(BaseModel):
    context: int = Field(validation_alias=AliasPath("default_generation_settings", "n_ctx"))


_JsonT = TypeVar("_JsonT", bound=BaseModel)


class OpenAIProvider(Provider):
    @cached_property
    def _refused(self) -> set[str]:
        """The fields that this server does not take. OpenAI's reasoning models refuse these two."""
        return {"temperature", "max_tokens"} if self.server.is_openais else set()

    def send(self, prompt: Prompt) -> Completion | Failure:
        provider, body = self, request_body(prompt, self._refused)

        class Metered(httpx2.Client):
            def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
                with provider.attempt(prompt) as reservation:
                    response = super().send(request, **options)
                    provider.charge(reservation, response)
                    return response

        with self._client(Metered, self.settings.retries) as client:
            try:
                response = client.chat.completions.with_raw_response.create(**body)
            except openai.APIStatusError as error:
                named = {name for name in body.keys() & _REFUSALS if _is_refused(name, error)}
                if not named:
                    return self.failure(error.status_code, error.message, error.code)
                self._refused.update(named)
                return self.send(prompt)
            except openai.APITimeoutError:
                return TIMED_OUT
            except openai.APIError as error:
                return self.connection_failure(error)
            return self.parse_completion(response.http_response)

    def list_models(self) -> dict[str, int | None] | Failure:
        listed = self._get(f"{self.server.address.rstrip('/')}/models", _Models)
        if isinstance(listed, Failure):
            return listed
        return {one.id: one.context for one in listed.data or ()}

    def loaded_context(self) -> int | None:
        root, model = self.server.address.rstrip("/").removesuffix("/v1"), self.server.model
        if self.server.is_openais:
            return None
        if not isinstance(running := self._get(f"{root}/api/ps", _Models), Failure):
            names = (model, f"{model}:latest")
            return next((one.context for one in running.data or () if one.id in names), None)
        llama = self._get(f"{root}/props", _LlamaProperties)
        return None if isinstance(llama, Failure) else llama.context

    def _get(self, address: str, shape: type[_JsonT]) -> _JsonT | Failure:
        with self._client(httpx2.Client, retries=0) as client:
            try:
                response = client.get(address, cast_to=httpx2.Response, options={"timeout": 10})
                return shape.model_validate_json(response.read())
            except openai.APIStatusError as error:
                return self.listing_failure(error.status_code)
            except openai.APIError as error:
                return self.connection_failure(error)
            except ValidationError:
                return unexpected_response(response)

    def _client(self, transport: type[httpx2.Client], retries: int) -> openai.OpenAI:
        connection = self.connection()
        return openai.OpenAI(
            api_key=self.server.key() or "none",  # With no key, it would look for one itself.
            base_url=self.server.address,
            timeout=connection["timeout"],
            max_retries=retries,
            http_client=transport(**connection),
        )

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


def request_body(prompt: Prompt, refused: Collection[str] = ()) -> dict[str, Any]:
    """Return the arguments of `chat.completions.create`, without the fields that are `refused`."""
    schema = {"name": "reply", "schema": prompt.schema, "strict": True}
    optional = {"temperature": _TEMPERATURE, "reasoning_effort": prompt.effort}
    return {
        "model": prompt.server.model,
        # Ollama knows only the older name.
        "max_completion_tokens" if "max_tokens" in refused else "max_tokens": prompt.max_tokens,
        "messages": [
            {"role": "system", "content": prompt.system},
            *({"role": turn.role, "content": turn.text} for turn in prompt.turns),
        ],
        "response_format": {"type": "json_schema", "json_schema": schema},
        **{name: value for name, value in optional.items() if value and name not in refused},
    }


def _is_refused(field: str, error: openai.APIStatusError) -> bool:
    return error.status_code in (400, 422) and bool(_REFUSALS[field].search(error.message.lower()))
