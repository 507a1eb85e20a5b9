"""Runs `stacks`, or any command, as a whole process and measures it."""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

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
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        started = time.perf_counter()
        process = subprocess.Popen(words, stdin=subprocess.DEVNULL, stdout=output, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            sys.exit(f"{' '.join(words)} failed:\n{errors.read().decode()}")
        peak_mb = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
        return Measured(seconds, peak_mb, output.read().decode())


def stacks(workspace: Path, *arguments: object) -> Measured:
    return measured(STACKS, *arguments, "--workspace", workspace)


def everything_exported(workspace: Path) -> list[str]:
    return [stacks(workspace, "export", what).output for what in ("messages", "stacks", "episodes")]
