"""`stacks sharing`."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from stack_pipeline.cli.options import JsonOption, WorkspaceOption, open_workspace
from stack_pipeline.cli.output import say, say_json, warn
from stack_pipeline.core.errors import InputError
from stack_pipeline.core.formatting import first_few

if TYPE_CHECKING:
    from stack_pipeline.services.sharing import SharedConversations
    from stack_pipeline.store.workspace import Workspace

_NAMES_SHOWN = 20

app = typer.Typer(rich_markup_mode=None)
WhoArgument = Annotated[
    str, typer.Argument(help="model, mcp, digests, guests, or a recipient's name.")
]
NamesArgument = Annotated[
    list[str] | None, typer.Argument(metavar="[NAME]...", help="Conversations, by name or id.")
]


@app.callback(invoke_without_command=True)
def sharing_command(
    context: typer.Context, as_json: JsonOption = False, workspace: WorkspaceOption = None
) -> None:
    """Show or change who may see which conversations."""
    if context.invoked_subcommand is None:
        _show(open_workspace(workspace), as_json)
    elif workspace or as_json:
        raise InputError(f"options go after `{context.invoked_subcommand}`")


@app.command("allow")
def allow_command(
    who: WhoArgument,
    names: NamesArgument = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Every conversation, private and later ones too.")
    ] = False,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Let conversations go where they are withheld by default. Secrets stay masked."""
    from stack_pipeline.services.sharing import allow

    opened = open_workspace(workspace)
    allow(opened, who, names or (), everything)
    _show(opened, as_json)
    if who == "model" and opened.settings.uses_llm and (since := opened.settings.writer.since):
        warn(f"The next run writes them from {since} on. `stacks preview` says what that costs.")
    elif who == "model" and opened.settings.uses_llm:
        warn("Days that are analysed stay as they are, until `stacks run --full`.")


@app.command("revoke")
def revoke_command(
    who: WhoArgument,
    names: NamesArgument = None,
    everything: Annotated[bool, typer.Option("--all", help="Go back to the default.")] = False,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Take back what was allowed."""
    from stack_pipeline.services.sharing import revoke

    opened = open_workspace(workspace)
    revoke(opened, who, names or (), everything)
    _show(opened, as_json)


@app.command("mark")
def mark_command(
    visibility: Literal["public", "private", "unstated"],
    names: NamesArgument = None,
    all_unstated: Annotated[
        bool, typer.Option("--unstated", help="All whose source does not say which they are.")
    ] = False,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Say that conversations are public or private. `unstated` takes your word back."""
    from stack_pipeline.services.sharing import mark

    opened = open_workspace(workspace)
    mark(opened, visibility, names or (), all_unstated)
    _show(opened, as_json)


def _show(workspace: "Workspace", as_json: bool) -> None:
    from stack_pipeline.core.sharing import AUDIENCES
    from stack_pipeline.services.sharing import access_among, conversations_of

    known, settings = conversations_of(workspace), workspace.settings
    own = {name: access_among(known, name, settings.sharing) for name in AUDIENCES}
    posts = {
        name: access_among(known, one, settings.sharing)
        for name, one in settings.recipients.items()
    }
    if as_json:
        say_json(
            {
                "conversations": list(map(asdict, known)),
                "audiences": {name: _reach_json(reach) for name, reach in own.items()},
                "recipients": {name: _reach_json(reach) for name, reach in posts.items()},
            }
        )
        return
    for visibility in ("public", "unstated", "private"):
        names = [one.name for one in known if one.visibility == visibility]
        say(f"{visibility.capitalize()}: {first_few(names, _NAMES_SHOWN, '; ') or 'none'}")
    say()
    for name, reach in own.items():
        say(f"{name} ({AUDIENCES[name]}): {_describe_reach(reach)}")
    for recipient, reach in posts.items():
        say(f"{recipient} (a recipient): {_describe_reach(reach)}")


def _reach_json(reach: "SharedConversations") -> dict[str, object]:
    return {
        "gets": [one.id for one in reach.gets],
        "withheld": [one.id for one in reach.withheld],
        "all": reach.gets_everything,
    }


def _describe_reach(reach: "SharedConversations") -> str:
    if reach.gets_everything:
        return "everything, private conversations too"
    private = [one.name for one in reach.gets if one.visibility == "private"]
    among = f" (private: {first_few(private, _NAMES_SHOWN, '; ')})" if private else ""
    return f"gets {len(reach.gets):,}{among}, withheld {len(reach.withheld):,}"
