"""`stacks tick`."""

from typing import Annotated, Literal

import typer

from stack_pipeline.cli.keeping.correct import Stack
from stack_pipeline.cli.options import WorkspaceOption
from stack_pipeline.cli.output import say
from stack_pipeline.core.errors import InputError
from stack_pipeline.text.cleaning import shorten

_OUTCOMES = {"done": "Ticked off", "wrong": "Marked as wrong", None: "It stands again"}


def tick_command(
    stack: Stack,
    point: Annotated[
        str, typer.Argument(help="Its message's id, or words from it. Default: the only one.")
    ] = "",
    wrong: Annotated[
        bool, typer.Option("--wrong", help="It is no action, question or decision: leave it out.")
    ] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Take a tick back.")] = False,
    kind: Annotated[
        Literal["action", "open_question", "decision"] | None,
        typer.Option(help="Which, if its message holds several."),
    ] = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Tick off an action or a question, for everyone."""
    from stack_pipeline.services.feedback import mark_point, markable_points, only_point
    from stack_pipeline.store.queries.stacks import find_stack
    from stack_pipeline.store.workspace import Workspace

    if wrong and undo:
        raise InputError("give one of --wrong and --undo")
    verdict: Literal["done", "wrong"] | None = None if undo else "wrong" if wrong else "done"
    opened = Workspace(workspace)
    with opened.database.read() as connection:
        points = markable_points(connection, find_stack(connection, stack), verdict)
    points = [one for one in points if kind in (None, one.kind)]
    by_id = [one for one in points if one.message.id == point]
    by_words = [one for one in points if point.casefold() in one.text.casefold()]
    meant = only_point(by_id or by_words, verdict)
    mark_point(opened, meant.message.key, meant.kind, verdict, "")
    say(f"{_OUTCOMES[verdict]}: {shorten(meant.text, 200)}")
