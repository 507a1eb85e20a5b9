"""`stacks correct` (rename, merge, mute, move and undo) and `stacks tick`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from stack_pipeline.cli.options import JsonOption, WorkspaceOption, open_workspace
from stack_pipeline.cli.output import say, say_json
from stack_pipeline.core.errors import InputError
from stack_pipeline.text.cleaning import shorten

if TYPE_CHECKING:
    from stack_pipeline.services.corrections import Change

app = typer.Typer(help="Correct the stacks. Corrections survive later runs.", no_args_is_help=True)
Stack = Annotated[str, typer.Argument(help="A stack's id, or words from its title.")]


@app.command()
def rename(stack: Stack, title: str, workspace: WorkspaceOption = None) -> None:
    """Give a stack your own title."""
    _correct(workspace, "rename", stack, title)


@app.command()
def merge(stack: Stack, into: Stack, workspace: WorkspaceOption = None) -> None:
    """Put one stack's messages into another."""
    _correct(workspace, "merge", stack, into)


@app.command()
def mute(stack: Stack, workspace: WorkspaceOption = None) -> None:
    """Leave a stack out of digests."""
    _correct(workspace, "mute", stack)


@app.command()
def move(
    unit: Annotated[str, typer.Argument(help="A unit's id, as `stacks show` lists it.")],
    into: Annotated[str | None, typer.Argument(help="Default: a stack of its own.")] = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Move a unit to another stack."""
    _correct(workspace, "move", unit, into)


@app.command()
def undo(
    number: Annotated[int | None, typer.Argument(help="Default: the latest.")] = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Take a correction back."""
    from stack_pipeline.services import corrections

    change = corrections.undo(open_workspace(workspace), number)
    say(f"Took back correction {change.correction.id} ({change.correction.kind}).")
    _say_lapsed(change)


@app.command("list")
def list_command(as_json: JsonOption = False, workspace: WorkspaceOption = None) -> None:
    """List the corrections, the latest first."""
    from stack_pipeline.services import corrections

    made = corrections.list_corrections(open_workspace(workspace))
    if as_json:
        say_json([asdict(correction) for correction in made])
    else:
        say("\n".join(f"{c.id:>4}  {c.description}" for c in made) or "There are no corrections.")


def _correct(workspace: Path | None, kind: str, *arguments: str | None) -> None:
    from stack_pipeline.services import corrections

    change = getattr(corrections, kind)(open_workspace(workspace), *arguments)
    say(f"Done. `stacks correct undo {change.correction.id}` takes it back.")
    _say_lapsed(change)


def _say_lapsed(change: "Change") -> None:
    for other in change.lapsed:
        say(f"Correction {other.id} no longer applies: {other.description}")


_OUTCOMES = {
    "confirmed": "Confirmed",
    "done": "Ticked off",
    "wrong": "Marked as wrong",
    None: "Taken back",
}


def tick_command(
    stack: Stack,
    point: Annotated[
        str, typer.Argument(help="Its message's id, or words from it. Default: the only one.")
    ] = "",
    wrong: Annotated[
        bool, typer.Option("--wrong", help="It is no such thing: leave it out.")
    ] = False,
    confirm: Annotated[
        bool, typer.Option("--confirm", help="It is what it was only possibly: put it on its list.")
    ] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Take a tick back.")] = False,
    kind: Annotated[
        Literal["action", "open_question", "decision", "announcement", "outcome"] | None,
        typer.Option(help="Which, if its message holds several."),
    ] = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Tick off an action or a question, or confirm a possible point, for everyone."""
    from stack_pipeline.services.feedback import mark_point, markable_points, only_point
    from stack_pipeline.store.queries.stacks import find_stack

    if wrong + confirm + undo > 1:
        raise InputError("give one of --wrong, --confirm and --undo")
    verdict: Literal["confirmed", "done", "wrong"] | None = (
        None if undo else "wrong" if wrong else "confirmed" if confirm else "done"
    )
    opened = open_workspace(workspace)
    with opened.database.read() as connection:
        points = markable_points(connection, find_stack(connection, stack), verdict)
    points = [one for one in points if kind in (None, one.kind)]
    by_id = [one for one in points if one.message.id == point]
    by_words = [one for one in points if point.casefold() in one.text.casefold()]
    meant = only_point(by_id or by_words, verdict)
    mark_point(opened, meant.message.key, meant.kind, verdict, "")
    say(f"{_OUTCOMES[verdict]}: {shorten(meant.text, 200)}")
