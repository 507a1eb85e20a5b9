"""Chooses the writer: finds a server's models, says what it will cost, tries it and stores it."""

import os
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from typing import Literal
from urllib.parse import urlsplit

from stack_pipeline.core.errors import InputError, StacksError
from stack_pipeline.core.formatting import counted, dollars
from stack_pipeline.core.settings import Settings
from stack_pipeline.core.settings.writer import SMALLEST_CONTEXT
from stack_pipeline.llm.gateway import Gateway
from stack_pipeline.llm.gateway.prices import cost, price_of
from stack_pipeline.llm.outcomes import Failure
from stack_pipeline.llm.servers import Server, server_for
from stack_pipeline.llm.tasks.trial import TRIAL
from stack_pipeline.services.sharing import access_of
from stack_pipeline.store.archive.messages import usual_day
from stack_pipeline.store.results.ledger import archive_span
from stack_pipeline.store.workspace import Workspace
from stack_pipeline.text.cleaning import shorten

ProviderName = Literal["anthropic", "openai", "ollama", "none"]

_DAYS_BACK = 14
_LARGEST_CONTEXT = 200_000  # tokens. Filling a larger one would make each long digest dear.
_OLLAMA_PORT = 11434
_EXAMPLE_DAY = (300, 30_000)  # messages and bytes, while the archive is empty
_UNNAMED = "-"  # stands for the model until one is chosen


@dataclass(frozen=True)
class Choice:
    """What the user asked for. Naming a provider starts afresh, and the rest change one thing."""

    provider: ProviderName | None = None
    model: str = ""
    url: str = ""
    since: date | None = None
    context_tokens: int | None = None
    language: str = ""
    private: bool = False  # whether to allow it all private conversations
    key: str = field(default="", repr=False)  # an API key that was pasted


def default_start(settings: Settings) -> date:
    """Return the first day that a writer which is set now writes the summaries of."""
    return datetime.now(settings.zone).date() - timedelta(days=_DAYS_BACK)


def choose(workspace: Workspace, choice: Choice) -> dict[str, int | None]:
    """Apply the choice in memory, and return the server's models with their contexts, if known.

    With no model named, a server's only one is taken. If it has several, none is. The provider
    "none" is for `remove`.
    """
    before, name = workspace.settings.writer, choice.provider
    if not (name or workspace.settings.has_writer):
        raise InputError("no writer is set yet, so name a provider: anthropic, openai or ollama")
    url = _ollama_address(choice.url) if name == "ollama" else choice.url
    changes: dict[str, object] = {
        "provider": "openai" if name == "ollama" else name or before.provider,
        "base_url": url or (None if name else before.base_url),
        "model": choice.model or (None if name else before.model),
        "since": choice.since or before.since or default_start(workspace.settings),
    }
    if name or choice.model or url or choice.context_tokens:
        changes["context_tokens"] = choice.context_tokens
    if choice.language and choice.language != before.language:
        changes["language"] = choice.language
    workspace.change_settings({f"writer.{one}": value or None for one, value in changes.items()})
    _choose_key(workspace, choice.key)
    if choice.private:
        workspace.change_settings({"sharing.model.private": True})
    models = list_models(workspace)
    if len(models) == 1 and workspace.settings.writer.lacks_model:
        workspace.change_settings({"writer.model": next(iter(models))})
    return models


def remove(workspace: Workspace) -> str:
    """Store that there is no writer, and return a report."""
    reset = ["provider", "model", "base_url", "context_tokens", "key_file"]
    reset += [] if workspace.settings.llm_groups else ["since"]  # The engine goes on writing.
    workspace.change_settings({f"writer.{one}": None for one in reset})
    with workspace.writing():
        workspace.save_settings()
    return "There is no writer now. What it wrote is kept."


def remove_key(workspace: Workspace) -> None:
    """Delete the pasted API key, so that the provider's variable counts again."""
    workspace.change_settings({"writer.key_file": None})
    with workspace.writing():
        workspace.save_settings()


def list_models(workspace: Workspace) -> dict[str, int | None]:
    """Return the models of the writer's server. This costs nothing.

    If the server gives no list, that is an error only while there is no model to try it with.
    """
    settings = workspace.settings
    models = Gateway(workspace).provider(_server(settings)).list_models()
    if not isinstance(models, Failure):
        return models
    if settings.writer.lacks_model:
        raise StacksError(f"cannot list the models: {models.cause}")
    return {}


def describe_cost(workspace: Workspace) -> str:
    """Say what a usual day of this archive would cost with its digest, and what caps that."""
    from stack_pipeline.pipeline.estimate import tokens_of_day  # Late, as it loads the pipeline.

    with workspace.database.read() as connection:
        day = usual_day(connection, _DAYS_BACK)
    messages, size = day if day[0] else _EXAMPLE_DAY
    tokens, limits = tokens_of_day(messages, size), workspace.settings.claude
    server = server_for("writing", workspace.settings)
    amount = counted(messages, "message")
    subject = f"A usual day here, of {amount}," if day[0] else f"A day of {amount}"
    if price := price_of(server.model, limits):
        return (
            f"{subject} costs about {dollars(cost(tokens, price))} with its digest. Spending stops "
            f"at {dollars(limits.daily_cap_usd)} a day (claude.daily_cap_usd)."
        )
    unpriced = "" if server.is_local else ", at a price that Stacks does not know"
    return (
        f"{subject} takes about {round(tokens.input + tokens.output, -3):,} tokens with its digest"
        f"{unpriced}. Use stops at {limits.daily_cap_tokens:,} tokens a day "
        "(claude.daily_cap_tokens)."
    )


def idle_note(workspace: Workspace) -> str:
    """Say why the writer has nothing of the archive to write, if that is so."""
    since, access = workspace.settings.written_from, access_of(workspace, "model")
    with workspace.database.read() as connection:
        span = archive_span(connection)
    if since and span and span[-1] < since:
        return (
            f"The archive ends on {span[-1]}, before the writer starts on {since}. To have older "
            "days written, run `stacks writer --since DATE`; for their digest alone, run "
            "`stacks digest --written`."
        )
    if access.withheld and not access.gets:
        return (
            "All of the chat is private, so none is sent until you run `stacks writer --private`."
        )
    return ""


def try_and_save(workspace: Workspace, models: dict[str, int | None]) -> str:
    """Send a request with no chat in it, and store the writer if it works. Return a report.

    The context size is stored too, where the server tells it and the user has not.
    """
    gateway, server = Gateway(workspace), server_for("writing", workspace.settings)
    if isinstance(reply := gateway.ask(TRIAL, reuse=False), Failure):
        said = f" ({shorten(reply.detail, 200)})" if reply.detail else ""
        raise StacksError(f"a trial request to {server.model} failed: {reply.cause}{said}")
    found = gateway.provider(server).loaded_context() or models.get(server.model)
    if found and found < (wanted := server.stated_context or SMALLEST_CONTEXT):
        raise InputError(
            f"the model {server.model} runs with a context of {found:,} tokens, and needs "
            f"{wanted:,}: start the server with more, in Ollama as "
            "`OLLAMA_CONTEXT_LENGTH=32768 ollama serve`"
        )
    if found and not server.stated_context:
        workspace.change_settings({"writer.context_tokens": min(found, _LARGEST_CONTEXT)})
    with workspace.writing():
        workspace.save_settings()
    context = server_for("writing", workspace.settings).context_tokens
    if found or server.stated_context or context > SMALLEST_CONTEXT:
        return f"It answered. The writer is {server.model}, with a context of {context:,} tokens."
    return (
        f"It answered. The writer is {server.model}. The server does not tell its context size, "
        f"so {context:,} tokens are assumed; if it has more, say so with --context."
    )


def _choose_key(workspace: Workspace, key: str) -> None:
    """Take a pasted key for the chosen server. Drop an earlier one that is missing or another's."""
    server = _server(workspace.settings)
    if key:
        file = workspace.secrets.paste("writer", key, server.origin, "API key")
        workspace.change_settings({"writer.key_file": file})
        return
    try:
        server.with_key(workspace.secrets)
    except InputError:
        workspace.change_settings({"writer.key_file": None})


def _server(settings: Settings) -> Server:
    """Return the writer's server, also before it has a model."""
    if settings.writer.lacks_model:
        writer = settings.writer.model_copy(update={"model": _UNNAMED})
        settings = settings.model_copy(update={"writer": writer})
    return server_for("writing", settings)


def _ollama_address(url: str) -> str:
    """Return the address of Ollama's OpenAI API, from a URL or host as Ollama itself takes it."""
    address = url or os.environ.get("OLLAMA_HOST", "").strip() or "localhost"
    if "://" not in address:
        has_port = urlsplit(f"//{address}").netloc.rpartition(":")[2].isdigit()
        address = f"http://{address}" + f":{_OLLAMA_PORT}" * (not has_port)
    return address.replace("//0.0.0.0", "//localhost").rstrip("/").removesuffix("/v1") + "/v1"
