"""The process of Dagster's daemon. It ends when its standard input closes, as its parent died.

python -m stack_pipeline.defs.hosting.daemon WORKSPACE [DEPLOYMENT]
"""

import os
import signal
import sys
from contextlib import ExitStack
from pathlib import Path
from threading import Thread

from filelock import Timeout

from stack_pipeline.defs import liveness
from stack_pipeline.defs.hosting.commands import run_dagster_command
from stack_pipeline.store.workspace import Workspace


def main(root: Path, deployment: Path | None = None) -> None:
    workspace = Workspace(root)
    # A background job inherits an ignored SIGINT, and Dagster would then ignore `kill` too.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    Thread(target=_interrupt_when_closed, args=[_take_input()], daemon=True).start()
    with ExitStack() as held:
        try:
            held.enter_context(liveness.holding(workspace, liveness.DAEMON))
        except Timeout:
            return  # Another server was quicker.
        run_dagster_command(
            "dagster-daemon",
            "run",
            "--log-level=warning",
            workspace=workspace,
            deployment=deployment,
        )


def _take_input() -> int:
    """Move standard input to a descriptor that no child inherits, and return that.

    On Windows, a child would hang at its start on a pipe that is being read.
    """
    own = os.dup(sys.stdin.fileno())
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), sys.stdin.fileno())
    return own


def _interrupt_when_closed(descriptor: int) -> None:
    os.read(descriptor, 1)
    signal.raise_signal(signal.SIGINT)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
