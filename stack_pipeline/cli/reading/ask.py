"""`stacks ask`."""

from typing import Annotated

import typer

from stack_pipeline.cli.options import JsonOption, WorkspaceOption, open_workspace
from stack_pipeline.cli.output import say, say_json, warn
from stack_pipeline.cli.reading.search import (
    ConversationOption,
    PersonOption,
    SinceOption,
    UntilOption,
    warn_if_unanalysed,
    with_sources,
)


def ask_command(
    question: Annotated[list[str], typer.Argument(help="A question about what was said.")],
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

    opened = open_workspace(workspace)
    filters = parse_filters(opened.settings.zone, person, conversation, since, until)
    answer = ask(opened, " ".join(question), filters, reader)
    if answer.note:
        warn(answer.note)
    if not answer.found:
        warn_if_unanalysed(opened)
    if as_json:
        say_json(answer_json(answer))
    else:
        say(with_sources(answer.text, answer.citations, opened.settings.zone, answer.cost_usd))
