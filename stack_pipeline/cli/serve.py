"""`stacks serve`."""

import gc
import re
import socket
from contextlib import suppress
from typing import Annotated

import typer

from stack_pipeline.cli.options import WorkspaceOption
from stack_pipeline.cli.output import warn
from stack_pipeline.core.errors import InputError, StacksError

SHORTEST_TOKEN = 16


def serve_command(
    host: Annotated[str, typer.Option(help="Any but loopback needs a token.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = 8000,
    token: Annotated[
        str | None,
        typer.Option(envvar="STACKS_TOKEN", help="A secret that every visitor must give."),
    ] = None,
    dagster_url: Annotated[
        str, typer.Option(metavar="URL", help="Where `stacks dagster` is, for the links of runs.")
    ] = "http://127.0.0.1:3000",
    workspace: WorkspaceOption = None,
) -> None:
    """Start the reading app and its HTTP API."""
    import uvicorn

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
    opened = Workspace(workspace)
    opened.create()
    app = create_app(opened.root, token, dagster_url)
    gc.freeze()  # Or now and then a page waits while the collector walks all that was imported.
    with _listen(host, port) as listener:
        name = f"[{host}]" if ":" in host else host
        warn(
            f"Serving {opened.root} at http://{name}:{listener.getsockname()[1]} (Ctrl-C stops it)"
        )
        config = uvicorn.Config(app, log_level="warning", ws="none", timeout_graceful_shutdown=5)
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        cause = (error.strerror or str(error)).partition(" (")[0]
        raise StacksError(f"cannot listen on {host} port {port}: {cause}") from None
    # Connections inherit it. Without it, each answer on a kept-alive one waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
