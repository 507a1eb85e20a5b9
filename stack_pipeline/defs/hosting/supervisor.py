"""Keeps one Dagster daemon running on a workspace, for as long as a server of ours runs."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event, Thread
from uuid import uuid4

from stack_pipeline.core.errors import explain
from stack_pipeline.defs import liveness
from stack_pipeline.store.workspace import Workspace

# With -P, no file in the current folder is taken for a module.
_DAEMON = (sys.executable, "-P", "-m", "stack_pipeline.defs.hosting.daemon")
POLL_SECONDS = 2.0
_LONGEST_PAUSE_SECONDS = 60  # before a restart
_STOP_SECONDS = 20
_LOG_BYTES = 5_000_000


class Supervisor:
    """Starts the daemon while it is wanted and no other runs, and restarts it if it ends."""

    def __init__(
        self,
        workspace: Workspace,
        command: str,
        warn: Callable[[str], None],
        is_wanted: Callable[[], bool] = lambda: True,
        deployment: Path | None = None,
    ) -> None:
        self.problem: str | None = None  # why the daemon is not running, if it should be
        self._workspace, self._command, self._deployment = workspace, command, deployment
        self._warn, self._is_wanted = warn, is_wanted
        self._process: subprocess.Popen[bytes] | None = None
        self._started_at, self._pause = 0.0, POLL_SECONDS
        self._stopping = Event()

    @contextmanager
    def running(self) -> Iterator[None]:
        """Supervise in a thread. Leaving stops the daemon, and interrupts its runs."""
        thread = Thread(target=self._supervise, daemon=True)
        thread.start()
        try:
            yield
        finally:
            self._stopping.set()
            thread.join()

    def _supervise(self) -> None:
        while not self._stopping.is_set():
            try:
                self._check()
            except Exception as error:  # Such as settings that are being edited, or a full disk.
                self._report(f"Dagster's daemon cannot start: {explain(error)}")
            self._stopping.wait(POLL_SECONDS)
        self._stop()

    def _check(self) -> None:
        workspace, process = self._workspace, self._process
        if not self._is_wanted() or liveness.has_foreign_daemon(workspace):
            self._stop()
            self.problem = None
        elif process is None:
            if not liveness.is_held(workspace, liveness.DAEMON):
                self._start()
        elif process.poll() is not None:
            self._process = None
            process.communicate()  # This closes its pipe.
            if process.returncode:
                status, log = process.returncode, workspace.daemon_log
                self._report(f"Dagster's daemon ended with status {status}; see {log}")
            self._stopping.wait(self._pause)
            self._pause = min(2 * self._pause, _LONGEST_PAUSE_SECONDS)
        else:
            if time.monotonic() - self._started_at > _LONGEST_PAUSE_SECONDS:
                self.problem, self._pause = None, POLL_SECONDS
            with suppress(FileNotFoundError):
                if workspace.daemon_log.stat().st_size > _LOG_BYTES:
                    os.truncate(workspace.daemon_log, 0)

    def _report(self, problem: str) -> None:
        if problem != self.problem:
            self._warn(f"{problem}. It will be started again.")
        self.problem = problem

    def _start(self) -> None:
        workspace = self._workspace
        folders = filter(None, (workspace.root, self._deployment))
        marks = {liveness.COMMAND_VARIABLE: self._command, liveness.START_VARIABLE: uuid4().hex}
        workspace.daemon_folder.mkdir(parents=True, exist_ok=True)
        with workspace.daemon_log.open("ab") as log:
            self._process = subprocess.Popen(
                [*_DAEMON, *map(str, folders)],
                env=os.environ | marks,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                start_new_session=True,  # Ctrl-C reaches it once, through `_stop`.
            )
        self._started_at = time.monotonic()

    def _stop(self) -> None:
        process, self._process = self._process, None
        if process is None:
            return
        if sys.platform != "win32":  # There, closing its input stops the daemon, but no run.
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGINT)
        try:
            process.communicate(timeout=_STOP_SECONDS)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
