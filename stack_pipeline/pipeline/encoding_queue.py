"""Hands a batch's texts to the encoder a few at a time, in whichever process is free."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain

from stack_pipeline.core.records import Encoding
from stack_pipeline.pipeline.batch import Batch
from stack_pipeline.pipeline.encodings import encode_texts
from stack_pipeline.pipeline.sharding import split_evenly

EncodeTexts = Callable[[Sequence[str]], dict[str, Encoding]]

_TEXTS_PER_TASK = 128  # so few that a stage's work never waits long behind them


class EncodingQueue:
    """The workers begin at once. This process joins them when the batch's turn has come."""

    def __init__(self, batch: Batch, workers: Sequence[EncodeTexts]) -> None:
        self.batch = batch
        processes = len(workers) + 1
        self._encode_here = partial(encode_texts, settings=batch.settings, processes=processes)
        # This process takes from the start and the workers from the end. So each mostly parses
        # the texts of its own shard, which it will need again.
        shards = split_evenly(list(batch.texts_to_encode.items()), processes)
        texts = list(chain.from_iterable(shards))
        starts = range(0, len(texts), _TEXTS_PER_TASK)
        self._tasks = deque(texts[start : start + _TEXTS_PER_TASK] for start in starts)
        threads = ThreadPoolExecutor(processes)
        self._by_workers = [threads.submit(_drain, self._tasks.pop, own) for own in workers]
        threads.shutdown(wait=False)

    def finish(self) -> dict[str, Encoding]:
        """Encode what is left, and return all the encodings."""
        found = _drain(self._tasks.popleft, self._encode_here)
        for future in self._by_workers:
            found |= future.result()
        return found

    def cancel(self) -> None:
        self._tasks.clear()


def _drain(take: Callable[[], list[str]], encode: EncodeTexts) -> dict[str, Encoding]:
    found: dict[str, Encoding] = {}
    while True:
        try:
            texts = take()
        except IndexError:
            return found
        found |= encode(texts)
