"""Which model does a job, at which address, and which key may go there."""

import os
import re
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple
from urllib.parse import urlsplit

from stack_pipeline.core.addresses import is_loopback, origin_of
from stack_pipeline.core.errors import InputError, StacksError
from stack_pipeline.core.settings import Settings
from stack_pipeline.core.settings.writer import SMALLEST_CONTEXT
from stack_pipeline.store.secrets import Secrets

Job = Literal["grouping", "writing"]


class _ProviderDefaults(NamedTuple):
    name: str  # of its log and its folder of replies
    address: str
    address_variable: str
    key_variables: tuple[str, ...]
    context_tokens: int


_PROVIDERS = {
    "anthropic": _ProviderDefaults(
        "claude",
        "https://api.anthropic.com",
        "ANTHROPIC_BASE_URL",
        ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
        200_000,
    ),
    "openai": _ProviderDefaults(
        "openai", "https://api.openai.com/v1", "OPENAI_BASE_URL", ("OPENAI_API_KEY",), 128_000
    ),
}
_OPENAIS_HOSTS = re.compile(r"(.+\.)?api\.openai\.com|.+\.(openai|services\.ai)\.azure\.com")
# Local servers take any word for a key, and hiding a word would garble the log.
_SHORTEST_SECRET = 8


@dataclass(frozen=True)
class Server:
    provider: Literal["anthropic", "openai"]
    model: str
    model_setting: str  # the name of the setting that chose the model
    timeout_seconds: float
    base_url: str = ""  # from the settings; if empty, the environment's
    stated_context: int | None = None
    key_file: str = ""  # holds a key that was pasted for it, which replaces the environment's
    pasted_key: str = field(default="", repr=False)  # what that holds, once `with_key` has read it

    @property
    def context_tokens(self) -> int:
        """The most tokens of a request with its reply. An unknown server is given the fewest."""
        is_known = self.provider == "anthropic" or self.is_openais
        return self.stated_context or (
            self._defaults.context_tokens if is_known else SMALLEST_CONTEXT
        )

    @property
    def is_openais(self) -> bool:
        return bool(_OPENAIS_HOSTS.fullmatch(urlsplit(self.address).hostname or ""))

    @property
    def name(self) -> str:
        return self._defaults.name

    @property
    def address(self) -> str:
        return self.base_url or self._environment_address

    @property
    def place(self) -> str:
        """The host and port, which are safe to show."""
        return urlsplit(self.address).netloc.rpartition("@")[2]

    @property
    def origin(self) -> str:
        """The scheme, host and port. A key that was pasted for them goes nowhere else."""
        return f"{urlsplit(self.address).scheme}://{self.place}"

    @property
    def is_local(self) -> bool:
        return is_loopback(urlsplit(self.address).hostname or "")

    @property
    def may_get_key(self) -> bool:
        """Whether this is the server that the environment's API key was set for."""
        return not self.base_url or origin_of(self.base_url) == origin_of(self._environment_address)

    @property
    def key_variable(self) -> str:
        return self._defaults.key_variables[0]

    def with_key(self, secrets: Secrets) -> "Server":
        """Return it with its pasted key, if it has one. Raises if that is missing or another's."""
        return replace(self, pasted_key=secrets.read("", self.key_file, self.origin, "API key"))

    def key(self) -> str | None:
        """Return the API key to send, if any. Raises if one is needed and none was given."""
        if self.key_file:
            return self.pasted_key
        variables = self._defaults.key_variables
        for variable in variables if self.may_get_key else ():
            if key := os.environ.get(variable, "").strip():
                if not (key.isascii() and key.isprintable()):
                    raise StacksError(f"{variable} holds characters that no API key has")
                return key
        is_official = origin_of(self.address) == origin_of(self._defaults.address)
        if self.may_get_key and (
            is_official or (self.provider, self.base_url) == ("anthropic", "")
        ):
            is_the_engines = self.model_setting == "claude.grouping_model"
            offline = ", or work offline with `stacks run --engine local`" * is_the_engines
            raise StacksError(f"{self.model} needs an API key: set {variables[0]}{offline}")
        return None

    def key_refused(self) -> StacksError:
        variable = self.key_variable
        if self.key_file:
            return StacksError("the API refused the key that was pasted")
        if self.key():
            return StacksError(f"the API refused the key: check {variable}")
        return StacksError(
            f"{self.place} wants a key, and a key goes only to the server that it was set for: "
            f"set {variable}, and {self._defaults.address_variable} to {self.address}"
        )

    @property
    def _defaults(self) -> _ProviderDefaults:
        return _PROVIDERS[self.provider]

    @property
    def _environment_address(self) -> str:
        variable = self._defaults.address_variable
        address = os.environ.get(variable, "").strip() or self._defaults.address
        if not (self.base_url or address.lower().startswith(("http://", "https://"))):
            raise StacksError(f"{variable} must be an address that starts with http(s)://")
        return address


def server_for(job: Job, settings: Settings) -> Server:
    """Return the writer's server, or else Anthropic's, with the model for a job.

    Only the engine, on Anthropic's API, has a model of its own for grouping.
    """
    claude, writer = settings.claude, settings.writer
    model, setting = writer.model, "writer.model"
    if writer.provider == "openai":
        if not model:
            raise InputError("the writer has no model: choose one with `stacks writer`")
    elif job == "grouping" and settings.llm_groups:
        model, setting = claude.grouping_model, "claude.grouping_model"
    elif not (model and settings.has_writer):
        model, setting = claude.writing_model, "claude.writing_model"
    if writer.provider == "none":
        seconds = claude.timeout_seconds if job == "grouping" else writer.timeout_seconds
        return Server("anthropic", model, setting, seconds)
    return Server(
        writer.provider,
        model,
        setting,
        writer.timeout_seconds,
        writer.base_url,
        writer.context_tokens,
        writer.key_file,
    )


def redact_api_keys(text: str, pasted: str) -> str:
    """Return the text without the environment's API keys and the one that was pasted."""
    variables = (name for known in _PROVIDERS.values() for name in known.key_variables)
    for key in (pasted, *(os.environ.get(name, "").strip() for name in variables)):
        if len(key) >= _SHORTEST_SECRET:
            text = text.replace(key, "[key]")
    return text
