"""Tells whether a daemon or a run is alive, by locks that the system frees when a process dies."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from stack_pipeline.core.private import owner_only
from stack_pipeline.store.workspace import Workspace, default_root

# Both are set for the daemon that Stacks starts, and so for its sensors and its runs.
COMMAND_VARIABLE = "STACKS_DAEMON_COMMAND"  # `serve` or `dagster`
START_VARIABLE = "STACKS_DAEMON_START"  # differs at each start

DAEMON = "daemon"
_HEARTBEAT_SECONDS = 45


@contextmanager
def holding(workspace: Workspace, name: str) -> Iterator[None]:
    """Hold the lock of `DAEMON` or of a run's id. Raise `Timeout` if another process does."""
    lock = FileLock(_lock_file(workspace, name), timeout=2)
    with owner_only():
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
        if name != DAEMON:
            with suppress(PermissionError):  # On Windows, while `is_held` has it open.
                Path(lock.lock_file).unlink(missing_ok=True)


def is_held(workspace: Workspace, name: str) -> bool:
    if not (file := _lock_file(workspace, name)).exists():
        return False
    try:
        with owner_only(), FileLock(file, timeout=0.05, poll_interval=0.01):
            return False
    except Timeout:
        return True
    except OSError:  # a read-only workspace
        return False


def note_heartbeat(workspace: Workspace) -> None:
    """Call from a sensor. It shows a daemon that Stacks did not start for this workspace."""
    is_ours = COMMAND_VARIABLE in os.environ and default_root() == workspace.root
    if not is_ours and workspace.root.exists():
        with owner_only():
            workspace.daemon_folder.mkdir(parents=True, exist_ok=True)
            (workspace.daemon_folder / "heartbeat").touch()


def has_foreign_daemon(workspace: Workspace) -> bool:
    """Return whether a daemon of the user's own, such as `dagster dev`, runs our sensors."""
    try:
        age = time.time() - (workspace.daemon_folder / "heartbeat").stat().st_mtime
    except OSError:
        return False
    return abs(age) < _HEARTBEAT_SECONDS


def is_under_app() -> bool:
    """Return whether this is a process of the daemon that `stacks serve` started."""
    return os.environ.get(COMMAND_VARIABLE) == "serve"


def has_daemon(workspace: Workspace) -> bool:
    return is_held(workspace, DAEMON) or has_foreign_daemon(workspace)


def _lock_file(workspace: Workspace, name: str) -> Path:
    return workspace.daemon_folder / f"{name}.lock"
