"""`stacks backup`."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from stack_pipeline.cli.options import WorkspaceOption
from stack_pipeline.cli.output import say


def backup_command(
    target: Annotated[
        Path | None, typer.Argument(help="A new folder. Default: one beside the workspace.")
    ] = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Make a consistent copy of the workspace."""
    from stack_pipeline.services.backup import back_up
    from stack_pipeline.store.workspace import Workspace

    opened = Workspace(workspace)
    target = target or Path(f"{opened.root}-backup-{datetime.now():%Y%m%d-%H%M%S}")
    back_up(opened, target)
    say(f"Copied to {target}. To use the copy, give it as --workspace.")
