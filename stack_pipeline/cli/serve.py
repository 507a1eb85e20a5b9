"""The commands that start a server: `stacks serve`, `stacks dagster` and `stacks mcp`."""

import gc
import os
import re
import signal
import socket
import stat
import sys
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from stack_pipeline.cli.options import WorkspaceOption, open_workspace
from stack_pipeline.cli.output import warn
from stack_pipeline.core.errors import InputError, StacksError

if TYPE_CHECKING:
    from starlette.types import ASGIApp

    from stack_pipeline.store.workspace import Workspace
    from stack_pipeline.web.access import Authenticator

_LOOPBACK_OF = {"0.0.0.0": "127.0.0.1", "::": "::1"}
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
    no_schedule: Annotated[
        bool, typer.Option("--no-schedule", help="Leave the daily run to cron, or go without it.")
    ] = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Start the reading app, its HTTP API and the daily run."""
    import uvicorn

    from stack_pipeline.core.addresses import is_loopback
    from stack_pipeline.defs.hosting.supervisor import Supervisor
    from stack_pipeline.services.daily import needs_daily_run
    from stack_pipeline.services.sharing import sharing_summary
    from stack_pipeline.web.app import create_app

    if token is None and not is_loopback(host):
        raise InputError(
            f"other machines can reach {host!r}, so it needs a token: "
            f"set STACKS_TOKEN to a secret of {SHORTEST_TOKEN} or more characters"
        )
    if token is not None and not re.fullmatch(rf"[!-~]{{{SHORTEST_TOKEN},1000}}", token):
        raise InputError(f"a token has {SHORTEST_TOKEN} or more ASCII characters, and no spaces")
    if token is not None:
        _hide_token_argument(token)
    opened = open_workspace(workspace)
    if not opened.root.exists():  # One that exists may be read-only.
        opened.create()
    app = create_app(opened.root, token, dagster_url)
    site = app.state.site
    if not no_schedule:
        site.supervisor = Supervisor(
            opened, "serve", warn, lambda: needs_daily_run(site.full_workspace.settings)
        )
    gc.freeze()  # Otherwise a page may wait while the collector walks every imported module.
    with open_port(host, port) as listener:
        print_sign_in_link(listener, opened, app.state.access)
        if token is not None:
            warn(sharing_summary(opened, "guests"))
        config = uvicorn.Config(app, log_level="warning", ws="none", timeout_graceful_shutdown=5)
        _raise_on_stop_signals()
        with (
            suppress(KeyboardInterrupt),
            nullcontext() if no_schedule else site.supervisor.running(),
        ):
            uvicorn.Server(config).run([listener])


def _raise_on_stop_signals() -> None:
    """Have Ctrl-C and `kill` unwind, so that the daemon is stopped too.

    Uvicorn raises the signal again when it has ended, and a background job ignores SIGINT.
    """
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)


def _hide_token_argument(token: str) -> None:
    """Restart with `--token` moved to the environment, as every account can read arguments."""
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


def dagster_command(
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = 3000,
    definitions: Annotated[
        Path | None,
        typer.Option(
            "--definitions",
            "-f",
            metavar="FILE",
            help="A file with assets of your own. It is kept.",
        ),
    ] = None,
    # For cluster/start.py: a folder with the dagster.yaml and workspace.yaml to use instead.
    deployment: Annotated[Path | None, typer.Option(hidden=True)] = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Start Dagster's UI on this workspace, and its daemon unless one is running."""
    import uvicorn

    from stack_pipeline.defs.hosting.supervisor import Supervisor
    from stack_pipeline.defs.hosting.webserver import run_webserver
    from stack_pipeline.web.app import guard_dagster_ui

    opened, deployment = open_workspace(workspace), deployment and deployment.resolve()
    opened.create()
    if definitions:
        _keep_definitions(opened, definitions.resolve())

    def serve(ui: "ASGIApp") -> None:
        app = guard_dagster_ui(ui, opened.root)
        print_sign_in_link(listener, opened, app.state.access)
        config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=5)
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])

    _raise_on_stop_signals()
    with (
        suppress(KeyboardInterrupt),
        open_port("127.0.0.1", port) as listener,
        Supervisor(opened, "dagster", warn, deployment=deployment).running(),
    ):
        run_webserver(opened, listener, serve, deployment)


def _keep_definitions(workspace: "Workspace", file: Path) -> None:
    """Store the file's path, if it loads. The daemon of `stacks serve` then takes it too."""
    from stack_pipeline.defs.hosting.user_assets import load_user_file

    load_user_file(workspace, file)
    workspace.change_settings({"definitions_file": str(file)})
    workspace.save_settings()


def mcp_command(workspace: WorkspaceOption = None) -> None:
    """Let an assistant read the archive: an MCP server on standard input and output."""
    from stack_pipeline.mcp.server import build_server

    opened = open_workspace(workspace)  # Held open so that the calls share its caches.
    build_server(opened.root).run("stdio")


def open_port(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        cause = (error.strerror or str(error)).partition(" (")[0]
        raise StacksError(f"cannot listen on {host} port {port}: {cause}") from None
    # Connections inherit it. Without it, each answer on a kept-alive one waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def print_sign_in_link(
    listener: socket.socket, workspace: "Workspace", access: "Authenticator"
) -> None:
    host, port, *_ = listener.getsockname()
    host = _LOOPBACK_OF.get(host, host)
    address = f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"
    if _make_stderr_private() or not access.key_is_stored:
        warn(f"Serving {workspace.root} at {address}?token={access.owner_key} (Ctrl-C stops it)")
        warn("That link signs you in as the owner, so keep it to yourself.")
    else:
        warn(f"Serving {workspace.root} at {address} (Ctrl-C stops it)")
        warn(f"Others may read this output, so sign in with the key in {workspace.key_file}.")
    if not access.key_is_stored:
        warn(f"No key can be kept in {workspace.key_file}, so the link ends with this server.")
    if access.is_shared:
        warn(f"Guests sign in on port {port} with the shared token.")


def _make_stderr_private() -> bool:
    """Make the file behind standard error private. Return False if others can still read it."""
    try:
        descriptor = sys.stderr.fileno()
    except OSError:  # no file at all
        return True
    facts = os.fstat(descriptor)
    if sys.platform != "win32" and stat.S_ISREG(facts.st_mode) and facts.st_mode & 0o077:
        if facts.st_uid != os.geteuid():
            return False
        try:
            os.fchmod(descriptor, facts.st_mode & 0o700)
        except OSError:
            return False
    return os.environ.get("JOURNAL_STREAM") != f"{facts.st_dev}:{facts.st_ino}"  # systemd's
