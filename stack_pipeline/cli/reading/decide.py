"""`stacks decide`."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from stack_pipeline.cli.options import JsonOption, WorkspaceOption, open_workspace
from stack_pipeline.cli.output import say, say_json
from stack_pipeline.cli.reading.dialogue import converse
from stack_pipeline.cli.reading.search import with_sources
from stack_pipeline.core.errors import InputError
from stack_pipeline.core.formatting import dollars
from stack_pipeline.text.cleaning import shorten

if TYPE_CHECKING:
    from stack_pipeline.services.decide.turns import Reply
    from stack_pipeline.store.workspace import Workspace


def decide_command(
    text: Annotated[
        list[str] | None,
        typer.Argument(help="One turn of the dialogue. Without it, the dialogue is interactive."),
    ] = None,
    to: Annotated[
        str | None, typer.Option(metavar="ID", help="The decision that the text is about.")
    ] = None,
    new: Annotated[bool, typer.Option("--new", help="The text is a new question.")] = False,
    condition: Annotated[
        bool,
        typer.Option("--condition", help="The text is a condition to rework a decision under."),
    ] = False,
    undo: Annotated[
        bool, typer.Option("--undo", help="Take back the last turn, of --to or of the latest.")
    ] = False,
    close: Annotated[str | None, typer.Option(metavar="ID", help="Close a decision.")] = None,
    reopen: Annotated[str | None, typer.Option(metavar="ID", help="Reopen a closed one.")] = None,
    user: Annotated[
        str | None, typer.Option(metavar="NAME", help="Whose decisions. Default: your login name.")
    ] = None,
    history: Annotated[bool, typer.Option("--history", help="List your latest decisions.")] = False,
    show: Annotated[
        str | None, typer.Option(metavar="ID", help="Print one decision's whole dialogue.")
    ] = None,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Think a decision through: your own approach, beside what the archive says."""
    from stack_pipeline.services.decide.turns import change, decide, default_user, reply_json

    if bool(text) + history + undo + sum(id_ is not None for id_ in (show, close, reopen)) > 1:
        raise InputError("give one of a text, --history, --show, --undo, --close and --reopen")
    if (new or condition or (to and not undo)) and not text:
        raise InputError("--to, --new and --condition need a text")
    if new and (to or condition):
        raise InputError("--new goes with neither --to nor --condition")
    opened, user = open_workspace(workspace), default_user() if user is None else user
    if text:
        said = " ".join(text)
        reply = decide(
            opened, said, user, to, "question" if new else "condition" if condition else None
        )
    elif undo:
        reply = change(opened, "undo", user, to)
    elif close is not None:
        reply = change(opened, "close", user, close)
    elif reopen is not None:
        reply = change(opened, "reopen", user, reopen)
    elif show is not None:
        return _show_dialogue(opened, user, show, as_json)
    elif history or as_json:
        return _list_decisions(opened, user, as_json)
    else:
        return _run_interactively(opened, user)
    return say_json(reply_json(reply)) if as_json else _say_reply(opened, reply)


def _run_interactively(workspace: "Workspace", user: str) -> None:
    from stack_pipeline.services.decide.turns import decide, history

    say("What do you have to decide? Leave with Ctrl-D or “quit”; every turn is kept.")
    for one in history(workspace, user):
        if one.state != "closed":
            say(f"  {one.id} ({one.state}): {shorten(one.question, 90)}")
    converse(lambda line: _say_reply(workspace, decide(workspace, line, user)))


def _say_reply(workspace: "Workspace", reply: "Reply") -> None:
    text = f"({reply.id}) {reply.text}" if reply.id else reply.text
    say(with_sources(text, reply.citations, workspace.settings.zone, reply.cost_usd))


def _list_decisions(workspace: "Workspace", user: str, as_json: bool) -> None:
    from stack_pipeline.services.decide.turns import history

    found = history(workspace, user)
    if as_json:
        say_json(list(map(asdict, found)))
        return
    lines = (
        f"{one.id:<5} {one.updated_at.astimezone(workspace.settings.zone):%Y-%m-%d}  "
        f"{one.state:<7}  {dollars(one.cost_usd):<11}  {shorten(one.question, 70)}"
        for one in found
    )
    say("\n".join(lines) or 'No decisions yet. Start with: stacks decide "Should we …?"')


def _show_dialogue(workspace: "Workspace", user: str, deliberation_id: str, as_json: bool) -> None:
    from stack_pipeline.services.decide.turns import transcript
    from stack_pipeline.services.finding.citations import citation_json

    deliberation, exchanges = transcript(workspace, user, deliberation_id)
    if as_json:
        turns = [
            {
                "said": one.said,
                "reply": one.reply,
                "citations": [*map(citation_json, one.citations)],
            }
            for one in exchanges
        ]
        say_json(asdict(deliberation) | {"turns": turns})
        return
    for one in exchanges:
        say(f"> {one.said}\n\n{with_sources(one.reply, one.citations, workspace.settings.zone)}\n")
