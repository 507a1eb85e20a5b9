"""The commands that start a server: `stacks serve`, `stacks dagster` and `stacks mcp`."""

import gc
import os
import re
import signal
import socket
import stat
import sys
from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING, Annotated

import typer

from stack_pipeline.cli.options import WorkspaceOption, open_workspace
from stack_pipeline.cli.output import warn
from stack_pipeline.core.errors import InputError, StacksError

if TYPE_CHECKING:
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
    workspace: WorkspaceOption = None,
) -> None:
    """Start the reading app and its HTTP API."""
    import uvicorn

    from stack_pipeline.core.addresses import is_loopback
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
    gc.freeze()  # Otherwise a page may wait while the collector walks every imported module.
    with open_port(host, port) as listener:
        print_sign_in_link(listener, opened, app.state.access)
        if token is not None:
            warn(sharing_summary(opened, "guests"))
        config = uvicorn.Config(app, log_level="warning", ws="none", timeout_graceful_shutdown=5)
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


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
    # For cluster/start.py: a folder with the dagster.yaml and workspace.yaml to use instead.
    deployment: Annotated[Path | None, typer.Option(hidden=True)] = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Start Dagster's UI, the daily schedule and the inbox sensor on this workspace."""
    import uvicorn

    from stack_pipeline.defs.home import dagster_home
    from stack_pipeline.web.app import guard_dagster_ui

    opened = open_workspace(workspace)
    opened.create()
    home = deployment.resolve() if deployment else dagster_home(opened)
    # Dagster reads .env and dagster.yaml from the folder that it starts in.
    os.chdir(home)
    os.environ.update(DAGSTER_HOME=str(home), STACKS_WORKSPACE=str(opened.root))
    # On a busy machine a run takes longer than Dagster's 60 s to start. No yaml key sets this.
    os.environ.setdefault("DAGSTER_GRPC_TIMEOUT_SECONDS", "180")
    from stack_pipeline.defs.hosting import dagster_services  # It reads the variable on import.

    # A background job inherits an ignored SIGINT, and Dagster would then ignore `kill` too.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    with (
        suppress(KeyboardInterrupt),
        open_port("127.0.0.1", port) as listener,
        dagster_services(home / "workspace.yaml" if deployment else None) as services,
    ):
        app = guard_dagster_ui(services.ui, opened.root)
        config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=5)
        server = uvicorn.Server(config)

        def stop_when_daemon_exits() -> None:
            services.daemon.wait()
            server.should_exit = True

        Thread(target=stop_when_daemon_exits, daemon=True).start()
        print_sign_in_link(listener, opened, app.state.access)
        server.run([listener])  # After a signal it raises that again.
        raise StacksError(f"Dagster's daemon ended with status {services.daemon.returncode}")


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
    if os.name == "posix" and stat.S_ISREG(facts.st_mode) and facts.st_mode & 0o077:
        if facts.st_uid != os.geteuid():
            return False
        try:
            os.fchmod(descriptor, facts.st_mode & 0o700)
        except OSError:
            return False
    return os.environ.get("JOURNAL_STREAM") != f"{facts.st_dev}:{facts.st_ino}"  # systemd's
