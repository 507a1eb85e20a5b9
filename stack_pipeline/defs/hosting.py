"""Starts the services of `dagster dev`, with the UI as an app to be served behind a guard."""

import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import dagster as dg
from dagster._cli.proxy_server_manager import ProxyServerManager
from dagster._cli.utils import get_instance_for_cli
from dagster._core.workspace.context import WorkspaceProcessContext
from dagster._core.workspace.load_target import (
    ModuleTarget,
    WorkspaceFileTarget,
    WorkspaceLoadTarget,
)
from dagster._utils.log import configure_loggers
from dagster_shared.ipc import interrupt_ipc_subprocess, open_ipc_subprocess
from dagster_webserver.app import create_app_from_workspace_process_context
from starlette.types import ASGIApp

from stack_pipeline.core.scratch import scratch_folder

_STOP_SECONDS = 60


@dataclass(frozen=True)
class Services:
    ui: ASGIApp
    daemon: subprocess.Popen[bytes]


@contextmanager
def dagster_services(locations: Path | None = None) -> Iterator[Services]:
    """Run the UI and the daemon in $DAGSTER_HOME, for a `workspace.yaml` or $STACKS_WORKSPACE."""
    configure_loggers(formatter="colored", log_level="INFO")
    target: WorkspaceLoadTarget = (
        WorkspaceFileTarget([str(locations)])
        if locations
        else ModuleTarget("stack_pipeline.definitions", None, str(Path.cwd()), None)
    )
    with ExitStack() as running:
        instance = running.enter_context(get_instance_for_cli())  # It loads .env too.
        # The UI and the daemon share the code servers, so that Reload in one reaches the other.
        servers = running.enter_context(ProxyServerManager(instance, target, "warning"))
        served = running.enter_context(scratch_folder()) / "workspace.yaml"
        served.write_text(json.dumps({"load_from": servers.get_code_server_specs()}))
        daemon = running.enter_context(_daemon(served))
        context = running.enter_context(
            WorkspaceProcessContext(instance, WorkspaceFileTarget([str(served)]), dg.__version__)
        )
        yield Services(create_app_from_workspace_process_context(context), daemon)


@contextmanager
def _daemon(locations: Path) -> Iterator[subprocess.Popen[bytes]]:
    # Not with --shutdown-pipe, with which a daemon that has failed waits there and never exits.
    command = [sys.executable, "-m", "dagster._daemon", "run", f"--workspace={locations}"]
    process = open_ipc_subprocess(command)
    try:
        yield process
    finally:
        interrupt_ipc_subprocess(process)
        with suppress(subprocess.TimeoutExpired):
            process.wait(_STOP_SECONDS)
        process.kill()
