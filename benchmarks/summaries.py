"""Summaries against people's own: `python -m benchmarks.summaries CORPORA`.

`--split dev` scores the tuning sets instead. Points and titles have their own benchmarks.
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import fmean

from rouge_score.rouge_scorer import RougeScorer

from benchmarks.corpora import Row, read_corpus
from benchmarks.topics import NamedTopic, named_topics, summary_of
from stack_pipeline.core.records import Message

Table = dict[str, dict[str, float]]

_ROUGES = ("rouge1", "rouge2", "rougeL")
_START = datetime(2026, 1, 5, 9, tzinfo=UTC)


def score_summaries(rows: Sequence[Row]) -> Table:
    """Ours is the account's points in order. Each baseline gets the same number of words."""
    scorer = RougeScorer(list(_ROUGES), use_stemmer=True)
    scores: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        texts = [message["content"] for message in row["messages"]]
        account = summary_of([_as_chat(row)])
        ours = " ".join(point.text for point in account.points) or account.summary
        size = len(ours.split())
        candidates = {
            "stacks": ours,
            "first messages": _first_words(texts, size),
            "longest messages": _longest(texts, size),
        }
        for method, text in candidates.items():
            found = [scorer.score(reference, text) for reference in row["references"]]
            for name in _ROUGES:
                scores[method][name].append(100 * fmean(one[name].fmeasure for one in found))
            scores[method]["words"].append(len(text.split()))
    return {m: {name: fmean(own) for name, own in table.items()} for m, table in scores.items()}


def cpu_per_message(topics: Sequence[NamedTopic]) -> float:
    """In milliseconds."""
    days = [topic.days() for topic in topics]
    started = time.process_time()
    for own in days:
        summary_of(own)
    return 1000 * (time.process_time() - started) / sum(len(topic.messages) for topic in topics)


def _as_chat(row: Row) -> list[Message]:
    return [
        Message(at, str(at), _START + timedelta(seconds=at), m["author"], m["content"], "c", "c")
        for at, m in enumerate(row["messages"], 1)
    ]


def _first_words(texts: Iterable[str], size: int) -> str:
    """The first three messages, cut to the length or continued until they reach it."""
    return " ".join(" ".join(texts).split()[:size])


def _longest(texts: Sequence[str], size: int) -> str:
    """Likewise the longest three, in their order in the dialogue."""
    ranked = sorted(range(len(texts)), key=lambda at: -len(texts[at].split()))
    count = 3
    while count < len(texts) and sum(len(texts[at].split()) for at in ranked[:count]) < size:
        count += 1
    return _first_words((texts[at] for at in sorted(ranked[:count])), size)


def _print(heading: str, table: Table) -> None:
    print(f"\n{heading:<28}" + "".join(f"{name:>8}" for name in table["stacks"]))
    for method, figures in table.items():
        print(f"  {method:<26}" + "".join(f"{value:>8.1f}" for value in figures.values()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--split", choices=("dev", "test"), default="test")
    arguments = parser.parse_args()
    folder, split = arguments.corpora, arguments.split
    for name in (f"zulip-{split}", f"irc-ubuntu-{split}"):
        topics = named_topics(read_corpus(folder, name))
        print(f"{name}: {cpu_per_message(topics):.2f} ms of CPU a message")
    for name in ("dialogsum-test", "qmsum-test") if split == "test" else ("qmsum-dev",):
        _print(name, score_summaries(read_corpus(folder, f"summaries-{name}")))


if __name__ == "__main__":
    main()
