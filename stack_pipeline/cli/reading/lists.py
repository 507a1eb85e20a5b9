"""`stacks decisions`, `stacks actions` and `stacks questions`."""

from collections.abc import Callable
from typing import Annotated, Literal

import typer

from stack_pipeline.cli.options import JsonOption, WorkspaceOption, open_workspace
from stack_pipeline.cli.output import say, say_json, warn
from stack_pipeline.cli.reading.digest import (
    ConversationOption,
    DuringOption,
    UntilOption,
    period_bounds,
    terminal_style,
)


def _list_command(
    kind: Literal["decision", "action", "open_question"], noun: str, summary: str
) -> Callable[..., None]:
    def command(
        since: Annotated[
            str | None, typer.Option(metavar="WHEN", help="As for a digest. Default: all time.")
        ] = None,
        until: UntilOption = None,
        during: DuringOption = None,
        conversations: ConversationOption = None,
        person: Annotated[
            str | None, typer.Option("--for", metavar="NAME", help="Only this person's.")
        ] = None,
        with_closed: Annotated[
            bool, typer.Option("--all", hidden=kind == "decision", help="The closed ones too.")
        ] = False,
        possible: Annotated[
            bool, typer.Option("--possible", help="Those that Stacks is not sure of, instead.")
        ] = False,
        form: Annotated[
            Literal["text", "markdown"], typer.Option("--format", help="How to write it.")
        ] = "text",
        as_json: JsonOption = False,
        workspace: WorkspaceOption = None,
    ) -> None:
        from stack_pipeline.core.formatting import counted
        from stack_pipeline.services.digest import formats, list_points, terminal, wording

        first, last = period_bounds(since, until, during)
        found = list_points(
            open_workspace(workspace),
            kind,
            first,
            person,
            until=last,
            conversations=conversations or (),
            with_closed=with_closed,
            possible=possible,
        )
        if found.note:
            warn(found.note)
        listed = noun.split()[-1] if with_closed else noun
        name, footer = counted(found.total, f"possible {listed}" if possible else listed), ""
        if found.possible_total and possible:
            footer = "To confirm one: stacks tick STACK WORDS --confirm"
        elif found.possible_total:
            footer = f"--possible lists {found.possible_total:,} more that Stacks is not sure of."
        section = wording.Section(name, wording.entries(found.points), kind, footer)
        if as_json:
            say_json(list(map(formats.listed_json, found.points)))
        elif form == "markdown":
            say(formats.section_as_markdown(section, found))
        else:
            print(terminal.section_as_text(section, found, *terminal_style()))

    command.__doc__ = summary
    return command


decisions_command = _list_command(
    "decision", "decision", "List what was decided, and what has been superseded since."
)
actions_command = _list_command("action", "open action", "List the actions that are not done.")
questions_command = _list_command(
    "open_question", "unanswered question", "List the questions that nobody has answered."
)
