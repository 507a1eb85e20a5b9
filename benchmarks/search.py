"""Search quality: each Zulip topic's name is a query, and any message of that topic is right.

python -m benchmarks.search CORPORA [--corpus zulip-dev] [--transformer] [--fit]
"""

import argparse
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp

from benchmarks.corpora import Row, read_corpus, write_input
from benchmarks.process import stacks
from stack_pipeline.analysis.search.index import Embed
from stack_pipeline.analysis.search.ranking import WEIGHTS
from stack_pipeline.analysis.search.scanning import Scope
from stack_pipeline.analysis.search.terms import query_words, stems
from stack_pipeline.models.embedding import load_embedder
from stack_pipeline.services.export import EXPORTS
from stack_pipeline.services.finding.retrieval import reading_embedder, retrieve
from stack_pipeline.services.finding.search import PASSAGES_FOR_A_HIT, search
from stack_pipeline.store.workspace import Workspace

Ranker = Callable[[str], list[str]]  # from a query to ids of messages, best first


@contextmanager
def analysed(rows: Sequence[Row], engine: str = "local") -> Iterator[Workspace]:
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder, "workspace")
        stacks(root, "run", write_input(rows, Path(folder, "chat.jsonl")), "--engine", engine)
        yield Workspace(root)


def named_topics(rows: Sequence[Row]) -> list[tuple[str, set[str]]]:
    topics = defaultdict(set)
    for row in rows:
        if row["gold"]:
            topics[row["gold"], row["gold_title"]].add(row["id"])
    return [(name, ids) for (_, name), ids in topics.items()]


def bm25(rows: Sequence[Row], k1: float = 1.2, b: float = 0.75) -> Ranker:
    """The textbook formula over single messages, with the product's stems and stop words."""
    counts = [Counter(stems(row["content"])) for row in rows]
    lengths = np.array([own.total() for own in counts])
    damping = k1 * (1 - b + b * lengths / lengths.mean())
    postings = defaultdict(list)
    for place, own in enumerate(counts):
        for stem, count in own.items():
            postings[stem].append((place, count))

    def ranked(query: str) -> list[str]:
        scores = np.zeros(len(rows))
        for stem in set(stems(query)) & postings.keys():
            places, count = np.array(postings[stem]).T
            rarity = np.log(1 + (len(rows) - len(places) + 0.5) / (len(places) + 0.5))
            scores[places] += rarity * count / (count + damping[places])
        return _best(rows, scores)

    return ranked


def nearest(rows: Sequence[Row], embed: Embed) -> Ranker:
    vectors = embed([row["content"] for row in rows])
    return lambda query: _best(rows, vectors @ embed([query])[0])


def product(workspace: Workspace) -> Ranker:
    return lambda query: [one.id for hit in search(workspace, query) for one in hit.messages]


def report(rows: Sequence[Row], workspace: Workspace, with_transformer: bool) -> None:
    embedder = load_embedder(workspace.settings.embedding)
    rankers = {"BM25 alone": bm25(rows), "static vectors alone": nearest(rows, embedder.embed)}
    if with_transformer:
        rankers["MiniLM alone"] = nearest(rows, embedder.encode)
    rankers["stacks search"] = product(workspace)
    stack_of = {row["id"]: row["stack_id"] for row in EXPORTS["messages"].rows(workspace)}
    topics = named_topics(rows)
    print(f"{len(topics)} queries\n\n| MRR@10 | first 10 messages | best message of 10 stacks |")
    print("| --- | --: | --: |")
    for name, ranker in rankers.items():
        figures = []
        for query, right in topics:
            ids, leads = ranker(query), {}
            for id_ in ids:
                leads.setdefault(stack_of[id_], id_)
            figures.append([_reciprocal_rank(each, right) for each in (ids, [*leads.values()])])
        print("| {} | {:.3f} | {:.3f} |".format(name, *np.mean(figures, axis=0)))


def fit(rows: Sequence[Row], workspace: Workspace) -> dict[str, float]:
    """The weights, none negative, under which a softmax most favours the right messages."""
    embedder, cases = reading_embedder(workspace), []
    with workspace.database.read() as connection:
        for query, right in named_topics(rows):
            words, passages = query_words(query), 10 * PASSAGES_FOR_A_HIT
            ranked = retrieve(connection, embedder, query, words, Scope(), passages).ranked
            is_right = np.array([one.message.id in right for one in ranked])
            if is_right.any():
                cases.append(
                    (np.array([[r.signals[n] for n in WEIGHTS] for r in ranked]), is_right)
                )

    def loss(weights: np.ndarray) -> float:
        scored = ((signals @ weights, is_right) for signals, is_right in cases)
        misses = sum(logsumexp(scores) - logsumexp(scores[right]) for scores, right in scored)
        return float(misses + 0.1 * weights @ weights)

    best = minimize(loss, np.ones(len(WEIGHTS)), bounds=[(0, None)] * len(WEIGHTS), tol=1e-5).x
    return {name: round(float(weight), 1) for name, weight in zip(WEIGHTS, best, strict=True)}


def _best(rows: Sequence[Row], scores: np.ndarray) -> list[str]:
    return [rows[place]["id"] for place in np.argsort(-scores)[:300] if scores[place] > 0]


def _reciprocal_rank(ids: Sequence[str], right: set[str]) -> float:
    return next((1 / rank for rank, id_ in enumerate(ids[:10], 1) if id_ in right), 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--corpus", default="zulip-test")
    parser.add_argument("--engine", choices=("local", "rules"), default="local")
    parser.add_argument("--transformer", action="store_true", help="add MiniLM, which is slow")
    parser.add_argument("--fit", action="store_true", help="print weights fitted on zulip-dev")
    arguments = parser.parse_args()
    rows = read_corpus(arguments.corpora, "zulip-dev" if arguments.fit else arguments.corpus)
    with analysed(rows, arguments.engine) as workspace:
        if arguments.fit:
            print(fit(rows, workspace))
        else:
            report(rows, workspace, arguments.transformer)


if __name__ == "__main__":
    main()
