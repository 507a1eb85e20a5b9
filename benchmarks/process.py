"""Runs `stacks`, or any command, as a whole process and measures it."""

import json
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

STACKS = Path(sys.executable).with_name("stacks")


@dataclass(frozen=True)
class Measured:
    seconds: float
    peak_mb: float
    output: str

    @property
    def json(self) -> Any:
        return json.loads(self.output)


def measured(*command: object) -> Measured:
    """A command that fails ends the benchmark with what it said."""
    words = [str(word) for word in command]
    with (
        tempfile.TemporaryFile() as output,
        tempfile.TemporaryFile() as errors,
        ThreadPoolExecutor(1) as watcher,
    ):
        started = time.perf_counter()
        process = subprocess.Popen(words, stdin=subprocess.DEVNULL, stdout=output, stderr=errors)
        peak = watcher.submit(_peak_bytes, process)
        process.wait()
        seconds = time.perf_counter() - started
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            sys.exit(f"{' '.join(words)} failed:\n{errors.read().decode()}")
        return Measured(seconds, peak.result() / 1e6, output.read().decode())


def _peak_bytes(process: subprocess.Popen[bytes]) -> int:
    """The most that a process and its children held at once, looked at ten times a second."""
    peak = 0
    while process.returncode is None:
        with suppress(psutil.Error):
            parent = psutil.Process(process.pid)
            family = [parent, *parent.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        time.sleep(0.1)
    return peak


def stacks(workspace: Path, *arguments: object) -> Measured:
    return measured(STACKS, *arguments, "--workspace", workspace)


def everything_exported(workspace: Path) -> list[str]:
    return [stacks(workspace, "export", what).output for what in ("messages", "stacks", "episodes")]
