"""The labelled periods, analysed as the product would, as examples for each of the models."""

from collections.abc import Callable, Iterator
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

from benchmarks.corpora import Row, write_input
from benchmarks.process import stacks
from stack_pipeline.analysis.digest.context import context_features
from stack_pipeline.analysis.digest.exchanges import pair_features
from stack_pipeline.analysis.digest.logistic import Features, Model
from stack_pipeline.analysis.digest.passages import sentence_features
from stack_pipeline.analysis.digest.ranking import ranking_features
from stack_pipeline.analysis.digest.threads import Thread, Turn
from stack_pipeline.services.digest.reading import load_threads
from stack_pipeline.store.queries.digest import rank_stacks
from stack_pipeline.store.queries.period import Period
from stack_pipeline.store.workspace import Workspace

_RUNNER_UP, _LATER_MESSAGE = 0.35, 0.6  # how far each counts as needed, beside an item's first
_QUOTED, _OF_A_STACK = 50, 6  # the weightiest messages stand for those that a digest quotes
_BULLET = 3  # characters by which a labelled start may come before its sentence


class Example(NamedTuple):
    features: Features
    target: float


def read_period(period: Row, folder: Path) -> list[Thread]:
    """Return all the period's threads. It is analysed in a workspace under `folder`, once."""
    root = folder / period["name"]
    if not root.exists():
        folder.mkdir(parents=True, exist_ok=True)
        stacks(root, "run", write_input(period["messages"], folder / "messages.jsonl"))
    workspace = Workspace(root)
    with workspace.database.read() as connection:
        ranked = rank_stacks(connection, Period(), 0, len(period["messages"]))
        sizes = {row["stack_id"]: row["message_count"] for row in ranked}
        return load_threads(connection, Period(), workspace.settings, sizes)


def _ranker(period: Row, threads: list[Thread]) -> Iterator[Example]:
    targets = {
        id_: share * (_LATER_MESSAGE if at else 1)
        for share, items in ((_RUNNER_UP, period.get("runners_up", ())), (1, period["items"]))
        for item in items
        for at, id_ in enumerate(item["message_ids"])
    }
    for turn, features in ranking_features(threads):
        yield Example(features, targets.get(turn.message.id, 0))


def _sentences(period: Row, threads: list[Thread]) -> Iterator[Example]:
    turns = _by_id(threads)
    for item in _with_context(period):
        for id_, starts in item.get("sentences", {}).items():
            if id_ in turns and len(own := (turn := turns[id_][1]).classified.sentences) > 1:
                rows = sentence_features(turn, id_ == item.get("context_id"))
                for features, one in zip(rows, own, strict=True):
                    yield Example(features, any(one.start - _BULLET <= s < one.end for s in starts))


def _context(period: Row, threads: list[Thread]) -> Iterator[Example]:
    turns = _by_id(threads)
    for item in _with_context(period):
        if found := turns.get(item["message_ids"][0]):
            for turn, features in context_features(*found):
                is_needed = turn.message.id == item.get("context_id")
                if is_needed or turn.message.id not in item["message_ids"]:
                    yield Example(features, is_needed)


def _pairs(period: Row, threads: list[Thread]) -> Iterator[Example]:
    topic = {row["id"]: row["gold"] for row in period["messages"]}
    weights = sorted(turn.classified.weight for thread in threads for turn in thread.turns)
    for thread in threads:
        quoted = [turn for turn in thread.turns if turn.classified.weight >= weights[-_QUOTED]]
        for one, other in combinations([t for t in quoted if topic[t.message.id]][:_OF_A_STACK], 2):
            is_same = topic[one.message.id] == topic[other.message.id]
            yield Example(pair_features([one], [other]), is_same)


def _with_context(period: Row) -> list[Row]:
    """Return the items, if the period is one whose sentences and context are labelled."""
    return [*period["items"], *period["runners_up"]] if "runners_up" in period else []


def _by_id(threads: list[Thread]) -> dict[str, tuple[Thread, Turn]]:
    return {turn.message.id: (thread, turn) for thread in threads for turn in thread.turns}


EXAMPLES: dict[Model, Callable[[Row, list[Thread]], Iterator[Example]]] = {
    "ranker": _ranker,
    "sentences": _sentences,
    "context": _context,
    "pairs": _pairs,
}
