"""Runs Dagster's UI in this process, so that it can be served behind a guard."""

import socket
from collections.abc import Callable
from pathlib import Path
from unittest.mock import patch

from starlette.types import ASGIApp

from stack_pipeline.defs.hosting.commands import run_dagster_command
from stack_pipeline.store.workspace import Workspace


def run_webserver(
    workspace: Workspace,
    listener: socket.socket,
    serve: Callable[[ASGIApp], None],
    deployment: Path | None = None,
) -> None:
    """Start `dagster-webserver`, and hand its app to `serve`, which is to use the listener.

    Dagster has no public way to get the app, and a port of its own would have no sign-in. So
    `serve` stands in for its call of uvicorn. A Dagster that made no such call would fail to
    listen, as it is given the port that is taken already.
    """
    host, port, *_ = listener.getsockname()
    with patch("uvicorn.run", lambda app, **_: serve(app)):
        options = (f"--host={host}", f"--port={port}", "--dagster-log-level=warning")
        run_dagster_command(
            "dagster-webserver", *options, workspace=workspace, deployment=deployment
        )
