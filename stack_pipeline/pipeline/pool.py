"""Spreads the work on a large batch over the machine's cores."""

import gc
import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any

import loky

from stack_pipeline.core.processes import wait_for_parent
from stack_pipeline.core.records import Encoding
from stack_pipeline.core.settings import Settings
from stack_pipeline.pipeline.batch import Batch
from stack_pipeline.pipeline.encoding_queue import EncodingQueue
from stack_pipeline.pipeline.encodings import encode_texts
from stack_pipeline.pipeline.engine import Engine
from stack_pipeline.pipeline.sharding import Shard
from stack_pipeline.pipeline.stages.stage import Stage
from stack_pipeline.store.workspace import Workspace

SHARDED_FROM = 1000  # messages; fewer are done before a worker has loaded its models
_MOST_PROCESSES = 4  # Each holds the models and the batch.


class Pool:
    """This process does the first shard, and each worker another. Workers never write.

    A worker always gets the same shard and keeps its batch, so it parses a message once.
    """

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        # With a language model the time goes on waiting, and one process must count the money.
        self._size = 1 if workspace.settings.llm_groups else min(loky.cpu_count(), _MOST_PROCESSES)
        self._workers: list[loky.ProcessPoolExecutor] = []
        self._queue: EncodingQueue | None = None

    def preload(self, days: Sequence[date], message_count: int) -> None:
        """Have the workers start and read these days, while this process does something else."""
        for number in range(1, self._shard_count(message_count)):
            self._worker(number).submit(_preload, days)

    def encode(self, batch: Batch) -> None:
        """Encode and store those of the batch's texts that have no stored encoding."""
        queue = self._queue
        if not (queue and queue.batch is batch):
            queue = self.encode_ahead(batch)
        new, self._queue = queue.finish(), None
        if new:
            batch.engine.encodings.store(new)

    def encode_ahead(self, batch: Batch) -> EncodingQueue:
        """Have the workers encode this batch's texts whenever they have no other work."""
        if self._queue:
            self._queue.cancel()
        count = self._shard_count(len(batch.texts_to_encode))
        workers = [self._worker(number) for number in range(1, count)]
        self._queue = EncodingQueue(batch, [partial(_encode_in, own, count) for own in workers])
        return self._queue

    def analyse(self, stage: Stage, batch: Batch) -> Iterator[object]:
        """All that the stage's `analyse` yields for the batch, shard after shard."""
        is_written = stage.asks_writer == "analyse" and batch.settings.llm_summarises(batch.last)
        count = self._shard_count(batch.message_count) if stage.is_sharded and not is_written else 1
        prepared = stage.prepare(batch)
        others = [
            self._worker(at).submit(_analyse, stage, batch.days, Shard(at, count), prepared)
            for at in range(1, count)
        ]
        batch.shard = Shard(0, count)
        yield from stage.analyse(batch, *prepared)
        for other in others:
            yield from other.result()

    def close(self) -> None:
        if self._queue:
            self._queue.cancel()
        for worker in self._workers:
            worker.shutdown(kill_workers=True)

    def is_shared(self, message_count: int) -> bool:
        """Whether the workers would have a part in a batch of this size."""
        return self._shard_count(message_count) > 1

    def _shard_count(self, size: int) -> int:
        return self._size if size >= SHARDED_FROM else 1

    def _worker(self, number: int) -> loky.ProcessPoolExecutor:
        # Celery runs us in a daemonic process, which may have no children.
        multiprocessing.current_process().daemon = False
        while len(self._workers) < number:
            worker = loky.ProcessPoolExecutor(
                1,
                initializer=_start_worker,
                initargs=(self._workspace.root, self._workspace.settings, os.getpid()),
                # loky would take a worker's caches, which are bounded, for a leak and restart it.
                env={"PYTHONSAFEPATH": "1", "LOKY_MAX_MEMORY_LEAK_SIZE": "2e9"},
            )
            self._workers.append(worker)
        return self._workers[number - 1]


def _encode_in(worker: Executor, processes: int, texts: Sequence[str]) -> dict[str, Encoding]:
    return worker.submit(_encode, texts, processes).result()


# A worker's own.
_engine: Engine
_batch: Batch | None = None


def _start_worker(root: Path, settings: Settings, parent: int) -> None:
    def end_with_parent() -> None:
        wait_for_parent(parent)
        os._exit(1)

    global _engine
    workspace = Workspace(root)
    workspace.settings = settings
    _engine = Engine(workspace)
    gc.set_threshold(1_000_000)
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
