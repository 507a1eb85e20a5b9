"""`stacks writer`."""

import sys
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from stack_pipeline.cli.options import JsonOption, WorkspaceOption, YesOption, open_workspace
from stack_pipeline.cli.output import confirm, say, say_json, warn
from stack_pipeline.cli.status import describe_preview
from stack_pipeline.core.errors import InputError
from stack_pipeline.core.formatting import first_few

if TYPE_CHECKING:
    from stack_pipeline.store.workspace import Workspace

_MODELS_SHOWN = 30


def writer_command(
    provider: Annotated[
        Literal["anthropic", "openai", "ollama", "none"] | None,
        typer.Argument(help="openai is any server that speaks OpenAI's API. none goes offline."),
    ] = None,
    model: Annotated[str, typer.Option(metavar="NAME", help="Default: Sonnet, or a choice.")] = "",
    url: Annotated[str, typer.Option("--url", help="The server. Default: the provider's.")] = "",
    since: Annotated[
        str | None,
        typer.Option(
            metavar="WHEN",
            help="The first day whose summaries it writes. Default: two weeks back. An earlier "
            "one is a backfill, whose cost is shown first.",
        ),
    ] = None,
    context: Annotated[
        int | None, typer.Option(metavar="TOKENS", help="Default: what the server tells.")
    ] = None,
    private: Annotated[
        bool, typer.Option("--private", help="Send it private conversations too.")
    ] = False,
    yes: YesOption = False,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Show the language model that writes summaries and digests, or choose and try one."""
    from datetime import datetime

    from stack_pipeline.services import writer
    from stack_pipeline.services.digest.period import first_day

    opened, tell = open_workspace(workspace), warn if as_json else say
    start = since and first_day(since, datetime.now(opened.settings.zone).date())
    choice = writer.Choice(provider, model, url, start or None, context, private=private)
    if choice == writer.Choice():
        models = writer.list_models(opened) if opened.settings.has_writer else {}
        tell(_describe(opened, list(models)))
    elif provider == "none":
        models = {}
        tell(writer.remove(opened))
    else:
        before, models = opened.settings, writer.choose(opened, choice)
        if opened.settings.writer.lacks_model:
            opened.change_settings({"writer.model": _ask_for_model(list(models))})
        _confirm(opened, yes)
        tell(writer.try_and_save(opened, models))
        if before.uses_llm and before.writer.model != opened.settings.writer.model:
            tell("Days that are written stay as they are, until `stacks run --full`.")
        tell("`stacks run` now writes the summaries, and ends with a written digest.")
    if as_json:
        say_json(opened.settings.writer.model_dump() | {"models": list(models)})


def _describe(workspace: "Workspace", models: list[str]) -> str:
    from stack_pipeline.llm.consent import sending_notice
    from stack_pipeline.llm.servers import server_for
    from stack_pipeline.services import writer

    settings = workspace.settings
    listed = [f"The server's models: {first_few(models, _MODELS_SHOWN)}."] if models else []
    if not (notice := sending_notice(settings)):
        hint = "Choose one with `stacks writer anthropic`, `openai` or `ollama`."
        return "\n".join([f"No writer is set, so Stacks quotes. {hint}", *listed])
    server = server_for("writing", settings)
    lines = [f"The writer is {server.model}, with a context of {server.context_tokens:,} tokens."]
    if not settings.uses_llm:
        lines.append("It writes no summaries until you run `stacks writer --since 14d`.")
    return "\n".join([*lines, notice, writer.describe_cost(workspace), *listed])


def _ask_for_model(models: list[str]) -> str:
    if not models:
        raise InputError("the server has no model: add one, in Ollama with `ollama pull NAME`")
    listed = f"the server has {first_few(models, _MODELS_SHOWN)}"
    if not sys.stdin.isatty():
        raise InputError(f"choose a model with --model: {listed}")
    warn(f"{listed[0].upper()}{listed[1:]}.")
    return str(typer.prompt("Model", err=True)).strip()


def _confirm(workspace: "Workspace", yes: bool) -> None:
    """Raise unless the user agrees, once they know what is sent and what it costs."""
    from stack_pipeline.llm.consent import sending_notice
    from stack_pipeline.services import writer
    from stack_pipeline.services.status import preview

    warn(sending_notice(workspace.settings))
    warn(writer.describe_cost(workspace))
    if (expected := preview(workspace)).requests:
        warn(describe_preview(expected, workspace.settings))
    elif note := writer.idle_note(workspace):
        warn(note)
    confirm("Use this writer?", yes)
