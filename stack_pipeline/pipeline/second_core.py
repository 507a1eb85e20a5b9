"""A second process that finishes each batch of a long run while the first groups the next.

It is a plain subprocess, as a Celery worker may not start one through `multiprocessing`.
"""

import gc
import os
import pickle
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import IO, Any

from stack_pipeline.core.errors import StacksError, explain
from stack_pipeline.pipeline.batch import Batch
from stack_pipeline.pipeline.engine import Engine
from stack_pipeline.pipeline.plan import STAGES
from stack_pipeline.pipeline.step import Step
from stack_pipeline.store.workspace import Workspace

# Nothing is made from these, so grouping never waits for them.
FINISHING_STAGES = STAGES.keys() - {stage.upstream for stage in STAGES.values()}
_DIED = "the run's second process died; the next run goes on from there"


class SecondCore:
    """Does steps in the order in which they are given, and stops at the first that fails."""

    def __init__(self, workspace: Workspace) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            start_new_session=True,  # Ctrl-C is for the first process, which ends this one.
        )
        self._given: deque[Step] = deque()
        self._failures = _received(self._process.stdout, at_end=lambda: _DIED)
        self._send((workspace.root, workspace.settings))

    def give(self, step: Step) -> None:
        self._given.append(step)
        self._send(step)

    def finished(self, wait: bool) -> Iterator[Step]:
        """The steps that have been stored since the last call."""
        with suppress(Empty):
            while self._given:
                if failure := self._failures.get(block=wait):
                    raise StacksError(failure)
                yield self._given.popleft()

    def close(self) -> None:
        self._process.kill()
        self._process.wait()

    def _send(self, value: object) -> None:
        with suppress(OSError):  # `finished` says why it stopped.
            _send(self._process.stdin, value)


def _send(pipe: IO[bytes] | None, value: object) -> None:
    assert pipe
    pickle.dump(value, pipe)
    pipe.flush()


def _received(pipe: IO[bytes] | None, at_end: Callable[[], object]) -> SimpleQueue[Any]:
    values: SimpleQueue[Any] = SimpleQueue()

    def read() -> None:
        assert pipe
        with suppress(EOFError, pickle.UnpicklingError), pipe:
            while True:
                values.put(pickle.load(pipe))
        values.put(at_end())

    threading.Thread(target=read, daemon=True).start()
    return values


def _serve() -> None:
    gc.set_threshold(100_000)
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Whatever a library prints must not pass for a reply.
    # The first process holds the writer's lock, so when it dies this one must stop at once.
    given = _received(sys.stdin.buffer, at_end=lambda: os._exit(1))
    try:
        root, settings = given.get()
        workspace = Workspace(root)
        workspace.settings = settings
        engine, batch = Engine(workspace), None
        while True:
            step: Step = given.get()
            if batch is None or batch.days != list(step.inputs):
                batch = Batch(workspace, list(step.inputs), engine)
            rows = step.compute(batch)
            with workspace.database.write() as connection:
                step.store(connection, rows)
            _send(replies, None)
    except Exception as error:
        _send(replies, explain(error))
        os._exit(1)


if __name__ == "__main__":
    _serve()
