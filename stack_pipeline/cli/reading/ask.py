"""`stacks ask`."""

import sys
from typing import Annotated

import typer

from stack_pipeline.cli.options import JsonOption, WorkspaceOption, open_workspace
from stack_pipeline.cli.output import say, say_json, warn
from stack_pipeline.cli.reading.dialogue import converse
from stack_pipeline.cli.reading.search import (
    ConversationOption,
    PersonOption,
    SinceOption,
    UntilOption,
    warn_if_unanalysed,
    with_sources,
)
from stack_pipeline.core.errors import InputError

_IN_A_THREAD = "Each question follows up the ones before, until you type “new”."
_ONE_BY_ONE = "With no writer, each question stands by itself."


def ask_command(
    question: Annotated[
        list[str] | None,
        typer.Argument(
            help="A question about what was said. Without it, a terminal gets a dialogue."
        ),
    ] = None,
    after: Annotated[
        str,
        typer.Option(metavar="THREAD", help="Follow up the answer whose JSON has this `thread`."),
    ] = "",
    reader: Annotated[
        str | None,
        typer.Option("--for", metavar="NAME", help="Who asks, for “What are my actions?”."),
    ] = None,
    person: PersonOption = None,
    conversation: ConversationOption = None,
    since: SinceOption = None,
    until: UntilOption = None,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Answer a question from the archive with citations, or say that it is not there."""
    from stack_pipeline.services.finding.ask import answer_json, ask
    from stack_pipeline.services.finding.filters import parse_filters

    if not question and (as_json or not sys.stdin.isatty()):
        raise InputError("give a question")
    opened = open_workspace(workspace)
    filters = parse_filters(opened.settings.zone, person, conversation, since, until)

    def reply_to(text: str) -> None:
        nonlocal after
        answer = ask(opened, text, filters, reader, after=after, on_step=lambda s: warn(f"{s} …"))
        after = answer.thread if opened.settings.llm_writes else ""
        if answer.note:
            warn(answer.note)
        if not answer.found:
            warn_if_unanalysed(opened)
        if as_json:
            say_json(answer_json(answer))
        else:
            say(with_sources(answer.text, answer.citations, opened.settings.zone, answer.cost_usd))

    def take_turn(line: str) -> None:
        nonlocal after
        if line.lower() == "new":
            after = ""
        else:
            reply_to(line)

    if question:
        return reply_to(" ".join(question))
    how = _IN_A_THREAD if opened.settings.llm_writes else _ONE_BY_ONE
    say(f"Ask the archive. {how} Leave with Ctrl-D or “quit”.")
    return converse(take_turn)
