"""`stacks serve`."""

import gc
import os
import re
import sys
from contextlib import suppress
from typing import Annotated

import typer

from stack_pipeline.cli.listening import announce, listen
from stack_pipeline.cli.options import WorkspaceOption
from stack_pipeline.cli.output import warn
from stack_pipeline.core.errors import InputError

SHORTEST_TOKEN = 16
_VARIABLE = "STACKS_TOKEN"


def serve_command(
    host: Annotated[str, typer.Option(help="Any but loopback needs a token.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = 8000,
    token: Annotated[
        str | None,
        typer.Option(
            envvar=_VARIABLE, help="A secret that lets guests in. Better set the variable."
        ),
    ] = None,
    dagster_url: Annotated[
        str, typer.Option(metavar="URL", help="Where `stacks dagster` is, for the links of runs.")
    ] = "http://127.0.0.1:3000",
    workspace: WorkspaceOption = None,
) -> None:
    """Start the reading app and its HTTP API."""
    import uvicorn

    from stack_pipeline.services.sharing import sharing_summary
    from stack_pipeline.store.workspace import Workspace
    from stack_pipeline.web.app import create_app
    from stack_pipeline.web.guard import is_loopback

    if token is None and not is_loopback(host):
        raise InputError(
            f"other machines can reach {host!r}, so it needs a token: "
            f"set STACKS_TOKEN to a secret of {SHORTEST_TOKEN} or more characters"
        )
    if token is not None and not re.fullmatch(rf"[!-~]{{{SHORTEST_TOKEN},1000}}", token):
        raise InputError(f"a token has {SHORTEST_TOKEN} or more ASCII characters, and no spaces")
    if token is not None:
        _keep_out_of_process_list(token)
    opened = Workspace(workspace)
    if not opened.root.exists():  # One that exists may be read-only.
        opened.create()
    app = create_app(opened.root, token, dagster_url)
    gc.freeze()  # Or now and then a page waits while the collector walks all that was imported.
    with listen(host, port) as listener:
        announce(listener, opened, app.state.access)
        if token is not None:
            warn(sharing_summary(opened, "guests"))
        config = uvicorn.Config(app, log_level="warning", ws="none", timeout_graceful_shutdown=5)
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


def _keep_out_of_process_list(token: str) -> None:
    """Every account can read a process's arguments, so start again with it in the environment."""
    given, kept = iter(sys.orig_argv), []
    for argument in given:
        if argument == "--token":
            next(given, None)
        elif not argument.startswith("--token="):
            kept.append(argument)
    if kept != sys.orig_argv:
        warn("Other accounts can see --token while the command starts. Set STACKS_TOKEN instead.")
        if os.name == "posix":
            os.execve(sys.executable, [sys.executable, *kept[1:]], os.environ | {_VARIABLE: token})
