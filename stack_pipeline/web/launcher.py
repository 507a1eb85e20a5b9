"""Runs an analysis as a process of its own, which keeps Dagster and the work out of the server."""

import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from tempfile import TemporaryFile
from threading import Event, RLock, Thread
from typing import IO
from uuid import uuid4

from stack_pipeline.core.errors import BusyError
from stack_pipeline.services.status import run_history
from stack_pipeline.store.results.runs import Mode, RunRecord
from stack_pipeline.store.workspace import Workspace

_LOCK_SECONDS = 10
_START_SECONDS = 600  # for another writer that slips in while the process starts
_STOP_SECONDS = 10


@dataclass
class _Launch:
    process: subprocess.Popen[bytes]
    log: IO[bytes]
    record: RunRecord  # stands in for the stored one until the process has written that
    ended: Event

    def watch(self) -> None:
        self.process.wait()
        with self.log:
            self.log.seek(0)
            lines = self.log.read().decode(errors="replace").strip().splitlines()
        # Seen only if the process ended without a record of its own.
        cause = lines[-1].removeprefix("stacks: ") if lines else "its process ended as it started"
        self.record = replace(
            self.record, status="failed", error=cause, finished_at=datetime.now(UTC)
        )
        self.ended.set()


class Launcher:
    def __init__(self) -> None:
        self._write_lock = RLock()
        self._latest: _Launch | None = None

    @property
    def latest_id(self) -> str | None:
        return self._latest.record.id if self._latest else None

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Serialise the server's own writes. Raises `BusyError` while its run is going."""
        if not self._write_lock.acquire(timeout=_LOCK_SECONDS):
            raise BusyError("an import or a correction is going; try again when it has finished")
        try:
            if self._latest and not self._latest.ended.is_set():
                raise BusyError("a run is going; try again when it has finished")
            yield
        finally:
            self._write_lock.release()

    def start(self, workspace: Workspace, mode: Mode, max_cost: float | None = None) -> RunRecord:
        """Start a run and return its record. Raises `BusyError` while anything else writes."""
        engine = workspace.settings.engine
        record = RunRecord(str(uuid4()), mode, "running", engine, datetime.now(UTC))
        options = [f"--workspace={workspace.root}", f"--run-id={record.id}", "--yes", "--json"]
        options += [f"--wait={_START_SECONDS}"] + ["--full"] * (mode == "full")
        options += [] if max_cost is None else [f"--max-cost={max_cost}"]
        with self.writing(), workspace.writing():
            log = TemporaryFile()  # noqa: SIM115
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", "stack_pipeline", "run", *options],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=log,  # Not a pipe, which would break and end the run if the server died.
                start_new_session=True,  # Ctrl-C reaches it once, through `stop`.
            )
            self._latest = _Launch(process, log, record, Event())
            Thread(target=self._latest.watch, daemon=True).start()
        return record

    def history(self, workspace: Workspace, limit: int) -> list[RunRecord]:
        """Return the latest runs first. Ours counts as running while its process is alive."""
        launch = self._latest
        is_alive = launch is not None and not launch.ended.is_set()
        records = run_history(workspace, limit)
        if launch is None:
            return records
        stored = next((record for record in records if record.id == launch.record.id), None)
        others = [record for record in records if record is not stored]
        if is_alive:
            own = replace(stored or launch.record, status="running", finished_at=None, error=None)
            return [own, *others][:limit]
        if stored is None and all(r.started_at < launch.record.started_at for r in others):
            return [launch.record, *others][:limit]
        return records

    def stop(self) -> None:
        """Interrupt our run, if there is one. It keeps its finished work."""
        if launch := self._latest:
            with suppress(ValueError):  # Windows has no such signal.
                launch.process.send_signal(signal.SIGINT)
            if not launch.ended.wait(_STOP_SECONDS):
                launch.process.kill()
                launch.ended.wait()
