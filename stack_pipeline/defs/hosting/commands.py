"""Runs Dagster's own commands, `dagster-daemon` and `dagster-webserver`, on a workspace."""

import os
import sys
from importlib.metadata import entry_points
from pathlib import Path

from stack_pipeline.defs.home import dagster_home
from stack_pipeline.defs.liveness import COMMAND_VARIABLE
from stack_pipeline.store.workspace import Workspace


def run_dagster_command(
    name: str, *arguments: str, workspace: Workspace, deployment: Path | None = None
) -> None:
    """Turn this process into that command, and return when it ends well.

    A `deployment` is a folder with the dagster.yaml and workspace.yaml to use instead of ours.
    """
    home = deployment or dagster_home(workspace)
    os.chdir(home)  # Dagster reads .env and dagster.yaml from the folder that it starts in.
    os.environ.update(DAGSTER_HOME=str(home), STACKS_WORKSPACE=str(workspace.root))
    os.environ.setdefault(COMMAND_VARIABLE, "dagster")
    # On a busy machine a run takes longer than Dagster's 60 s to start. No yaml key sets this.
    os.environ.setdefault("DAGSTER_GRPC_TIMEOUT_SECONDS", "180")
    locations = (deployment or Path(__file__).parent) / "workspace.yaml"
    sys.argv = [name, *arguments, f"--workspace={locations}", "--code-server-log-level=warning"]
    try:
        entry_points(group="console_scripts")[name].load()()
    except SystemExit as ending:
        if ending.code:
            raise
