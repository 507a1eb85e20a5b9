"""Titles and summaries against people's own: `python -m benchmarks.summaries CORPORA`.

`--split dev` scores the tuning sets instead. benchmarks/catch_up.py scores the points.
"""

import argparse
import math
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import fmean

from rouge_score.rouge_scorer import RougeScorer

from benchmarks.corpora import Row, read_corpus
from benchmarks.topics import NamedTopic, named_topics, summary_of
from stack_pipeline.core.records import Message
from stack_pipeline.core.settings.grouping import EmbeddingSettings
from stack_pipeline.core.text import STOP_WORDS, shorten, words
from stack_pipeline.models.embedding import load_embedder

Table = dict[str, dict[str, float]]

_ROUGES = ("rouge1", "rouge2", "rougeL")
_TITLE_CHARACTERS = 50
_START = datetime(2026, 1, 5, 9, tzinfo=UTC)


def score_titles(topics: Sequence[NamedTopic]) -> Table:
    """Each true topic is summarised day by day. Its name is seen only by the scorer."""
    titles = {
        "stacks": [summary_of(topic.days()).title for topic in topics],
        "first 50 characters": [t.messages[0].content[:_TITLE_CHARACTERS] for t in topics],
        "c-TF-IDF, 4 words": _top_words(topics, 4),
        "c-TF-IDF, 50 characters": _top_words(topics, 12),
    }
    scorer = RougeScorer(["rouge1"], use_stemmer=True)
    embedder = load_embedder(EmbeddingSettings())
    names = [topic.name for topic in topics]
    vectors = embedder.encode(names)
    return {
        method: {
            "rouge1": 100 * fmean(s["rouge1"].fmeasure for s in map(scorer.score, names, own)),
            "cosine": 100 * float((embedder.encode(own) * vectors).sum(axis=1).mean()),
        }
        for method, own in titles.items()
    }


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


def _top_words(topics: Sequence[NamedTopic], count: int) -> list[str]:
    """Class-based TF-IDF as BERTopic defines it, without stop words, fitted on all the topics."""
    bags = [
        Counter(w for m in topic.messages for w in words(m.content) if w not in STOP_WORDS)
        for topic in topics
    ]
    overall: Counter[str] = Counter()
    for bag in bags:
        overall.update(bag)
    usual = overall.total() / len(bags)

    def weight(bag: Counter[str]) -> Callable[[str], float]:
        return lambda word: -bag[word] * math.log(1 + usual / overall[word])

    top = (" ".join(sorted(bag, key=weight(bag))[:count]) for bag in bags)
    return [shorten(text, _TITLE_CHARACTERS).removesuffix("…") for text in top]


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
    _print(
        f"titles, zulip-{split}", score_titles(named_topics(read_corpus(folder, f"zulip-{split}")))
    )
    for name in ("dialogsum-test", "qmsum-test") if split == "test" else ("qmsum-dev",):
        _print(name, score_summaries(read_corpus(folder, f"summaries-{name}")))


if __name__ == "__main__":
    main()
