"""`stacks dagster`."""

import os
import signal
import subprocess
import sys
from typing import Annotated

import typer

from stack_pipeline.cli.options import WorkspaceOption


def dagster_command(
    port: Annotated[int, typer.Option(min=1, max=65535)] = 3000, workspace: WorkspaceOption = None
) -> None:
    """Start Dagster's UI, the daily schedule and the inbox sensor on this workspace."""
    from stack_pipeline.defs.home import dagster_home
    from stack_pipeline.store.workspace import Workspace

    opened = Workspace(workspace)
    opened.create()
    home = dagster_home(opened)
    # Dagster reads .env and dagster.yaml from the folder that it starts in.
    os.chdir(home)
    environment = os.environ | {"DAGSTER_HOME": str(home), "STACKS_WORKSPACE": str(opened.root)}
    # On a busy machine a run takes longer than Dagster's 60 s to start. No yaml key sets this.
    environment.setdefault("DAGSTER_GRPC_TIMEOUT_SECONDS", "180")
    where = ["--module-name", "stack_pipeline.definitions", "--host", "127.0.0.1"]
    command = [sys.executable, "-m", "dagster", "dev", *where, "--port", str(port)]
    if os.name != "posix":
        sys.exit(subprocess.call(command, env=environment))
    # A background job inherits an ignored SIGINT, and Dagster would then ignore `kill` too.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.execve(sys.executable, command, environment)
