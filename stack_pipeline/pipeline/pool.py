"""Spreads the work on a large batch over the machine's cores."""

import gc
import multiprocessing
import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from datetime import date
from pathlib import Path
from typing import Any, TypeVar

import loky

from stack_pipeline.core.records import Encoding
from stack_pipeline.core.settings import Settings
from stack_pipeline.pipeline.batch import Batch
from stack_pipeline.pipeline.encodings import encode_texts
from stack_pipeline.pipeline.engine import Engine
from stack_pipeline.pipeline.sharding import Shard
from stack_pipeline.pipeline.stages.stage import Stage
from stack_pipeline.store.workspace import Workspace

SHARDED_FROM = 1000  # messages; fewer are done before a worker has loaded its models
_MOST_PROCESSES = 4  # Each holds the models and the batch.

Result = TypeVar("Result")


class Pool:
    """This process does the first shard, and each worker another. Workers never write.

    A worker always gets the same shard and keeps its batch, so it parses a message once.
    """

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        # With a language model the time goes on waiting, and one process must count the money.
        self._size = 1 if workspace.settings.uses_llm else min(loky.cpu_count(), _MOST_PROCESSES)
        self._workers: list[loky.ProcessPoolExecutor] = []

    def preload(self, days: Sequence[date], message_count: int) -> None:
        """Have the workers start and read these days, while this process does something else."""
        for number in range(1, self._shard_count(message_count)):
            self._submit(number, _preload, days)

    def encode(self, batch: Batch) -> None:
        """Encode and store those of the batch's texts that have no stored encoding."""
        if not (texts := batch.texts_to_encode()):
            return
        count = self._shard_count(len(texts))
        shards = batch.split_texts(texts, count)
        others = [self._submit(n, _encode, shards[n], count) for n in range(1, count)]
        new = encode_texts(shards[0], batch.settings, count)
        for other in others:
            new |= other.result()
        batch.engine.encodings.store(new)

    def analyse(self, stage: Stage, batch: Batch) -> Iterator[object]:
        """All that the stage's `analyse` yields for the batch, shard after shard."""
        count = self._shard_count(batch.message_count) if stage.is_sharded else 1
        prepared = stage.prepare(batch)
        others = [
            self._submit(number, _analyse, stage, batch.days, Shard(number, count), prepared)
            for number in range(1, count)
        ]
        batch.shard = Shard(0, count)
        yield from stage.analyse(batch, *prepared)
        for other in others:
            yield from other.result()

    def close(self) -> None:
        for worker in self._workers:
            worker.shutdown(kill_workers=True)

    def _shard_count(self, size: int) -> int:
        return self._size if size >= SHARDED_FROM else 1

    def _submit(self, number: int, work: Callable[..., Result], *arguments: Any) -> Future[Result]:
        # Celery runs us in a daemonic process, which may have no children.
        multiprocessing.current_process().daemon = False
        # loky replaces a worker that has grown, and loses no work by it.
        warnings.filterwarnings("ignore", "A worker was restarted", module="loky")
        while len(self._workers) < number:
            worker = loky.ProcessPoolExecutor(
                1,
                initializer=_start_worker,
                initargs=(self._workspace.root, self._workspace.settings, os.getpid()),
                env={"PYTHONSAFEPATH": "1"},
            )
            self._workers.append(worker)
        future: Future[Result] = self._workers[number - 1].submit(work, *arguments)
        return future


# A worker's own.
_engine: Engine
_batch: Batch | None = None


def _start_worker(root: Path, settings: Settings, parent: int) -> None:
    def end_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    global _engine
    workspace = Workspace(root)
    workspace.settings = settings
    _engine = Engine(workspace)
    gc.set_threshold(100_000)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which ends us.
    threading.Thread(target=end_with_parent, daemon=True).start()


def _batch_of(days: Sequence[date]) -> Batch:
    global _batch
    if _batch is None or _batch.days != days:
        _batch = Batch(_engine, days)
    return _batch


def _preload(days: Sequence[date]) -> None:
    _ = _batch_of(days).transcripts, _engine.grouper


def _encode(texts: Sequence[str], processes: int) -> dict[str, Encoding]:
    return encode_texts(texts, _engine.workspace.settings, processes)


def _analyse(stage: Stage, days: Sequence[date], shard: Shard, prepared: Any) -> list[object]:
    batch = _batch_of(days)
    batch.shard = shard
    if stage.uses_encodings(batch.settings):
        batch.load_encodings()
    return list(stage.analyse(batch, *prepared))
