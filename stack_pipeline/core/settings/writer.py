"""The language model that writes summaries, digests, answers and advice."""

from datetime import date
from typing import Literal

from pydantic import Field, PositiveFloat, PositiveInt, field_validator

from stack_pipeline.core.addresses import origin_of
from stack_pipeline.core.settings.section import Section

SMALLEST_CONTEXT = 8000  # tokens


class WriterSettings(Section):
    provider: Literal["none", "anthropic", "openai"] = "none"
    base_url: str = ""  # the provider's own server, if not given
    model: str = ""
    key_file: str = ""  # holds the API key, in place of the provider's variable
    since: date | None = None  # the first day whose summaries it writes; with none, it writes none
    language: str = "English"  # of a written digest; if it is set, of the summaries too
    context_tokens: int | None = Field(default=None, ge=SMALLEST_CONTEXT)  # request and reply
    timeout_seconds: PositiveFloat = 600  # A model on a laptop takes minutes.
    research_rounds: PositiveInt = 4  # requests for one answer or piece of advice, before its check
    research_tokens: PositiveInt = 50_000  # that those requests may send in all

    @property
    def lacks_model(self) -> bool:
        """Only Anthropic's API has a default model."""
        return self.provider == "openai" and not self.model

    @field_validator("base_url")
    @classmethod
    def _is_an_address(cls, address: str) -> str:
        if address and origin_of(address) is None:
            raise ValueError("give an http(s) address with no user name or query in it")
        return address

    @field_validator("language")
    @classmethod
    def _is_a_name(cls, name: str) -> str:
        if not is_language_name(name):
            raise ValueError("give the name of a language, such as Spanish")
        return name


def is_language_name(name: str) -> bool:
    """Return whether it is only a short name. It goes into a prompt unquoted."""
    is_short = len(name) <= 30 and 0 < len(name.split()) <= 3
    return is_short and name.isprintable() and not set(name) & set('<>[]{}":.,;')
