"""Options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

if TYPE_CHECKING:
    from stack_pipeline.store.workspace import Workspace

WorkspaceOption = Annotated[
    Path | None,
    typer.Option(
        "--workspace",
        metavar="DIR",
        help="The archive's folder. Default: $STACKS_WORKSPACE, else data/workspace in a "
        "checkout, else your data folder.",
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON value and nothing else.")]
YesOption = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]
TimezoneOption = Annotated[
    str | None,
    typer.Option(
        metavar="ZONE", help="Where days begin, and the zone of times without one. It is stored."
    ),
]
EngineOption = Annotated[
    Literal["local", "claude", "rules"] | None,
    typer.Option(
        help="local runs offline, claude has a language model review it, rules has no model."
    ),
]
FullOption = Annotated[bool, typer.Option("--full", help="Every day, not only the new ones.")]


def open_workspace(root: Path | None) -> "Workspace":
    from stack_pipeline.store.workspace import Workspace  # Late, so that help is instant.

    return Workspace(root)
