"""Search quality: each Zulip topic's name is a query, and any message of that topic is right.

python -m benchmarks.search CORPORA [--corpus zulip-dev] [--transformer]
"""

import argparse
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from benchmarks.corpora import Row, read_corpus, without_labels
from stack_pipeline.analysis.search.index import Embed
from stack_pipeline.analysis.search.terms import stem_hashes
from stack_pipeline.ingest.importing import import_records
from stack_pipeline.models.embedder import load_embedder
from stack_pipeline.pipeline.plan import STAGES
from stack_pipeline.pipeline.run import Run
from stack_pipeline.services.export import EXPORTS
from stack_pipeline.services.finding.search import search
from stack_pipeline.store.workspace import Workspace

Ranker = Callable[[str], list[str]]  # from a query to ids of messages, best first


@contextmanager
def analysed(
    rows: Sequence[Row], engine: str = "local", model: str = "english", keep: Path | None = None
) -> Iterator[Workspace]:
    """A workspace with these messages through all stages. A kept one is only brought up to date."""
    with tempfile.TemporaryDirectory() as folder:
        workspace = Workspace(keep or Path(folder, "workspace"))
        workspace.change_settings({"engine": engine, "embedding.model": model})
        workspace.save_settings()
        import_records(workspace, without_labels(rows))
        with workspace.writing(), Run(workspace) as run:
            for days in run.plan.passes():
                for stage in STAGES.values():
                    run.catch_up(stage, days[-1])
        yield workspace


def named_topics(rows: Sequence[Row]) -> list[tuple[str, set[str]]]:
    topics = defaultdict(set)
    for row in rows:
        if row["gold"]:
            topics[row["gold"], row["gold_title"]].add(row["id"])
    return [(name, ids) for (_, name), ids in topics.items()]


def bm25(rows: Sequence[Row], k1: float = 1.2, b: float = 0.75) -> Ranker:
    """The textbook formula over single messages, with the product's stems and stop words."""
    counts = [Counter(stem_hashes(row["content"])) for row in rows]
    lengths = np.array([own.total() for own in counts])
    damping = k1 * (1 - b + b * lengths / lengths.mean())
    postings = defaultdict(list)
    for place, own in enumerate(counts):
        for stem, count in own.items():
            postings[stem].append((place, count))

    def ranked(query: str) -> list[str]:
        scores = np.zeros(len(rows))
        for stem in set(stem_hashes(query)) & postings.keys():
            places, count = np.array(postings[stem]).T
            rarity = np.log(1 + (len(rows) - len(places) + 0.5) / (len(places) + 0.5))
            scores[places] += rarity * count / (count + damping[places])
        return _best(rows, scores)

    return ranked


def nearest(rows: Sequence[Row], embed: Embed) -> Ranker:
    vectors = embed([row["content"] for row in rows])
    return lambda query: _best(rows, vectors @ embed([query])[0])


def product(workspace: Workspace) -> Ranker:
    return lambda query: [one.id for hit in search(workspace, query).hits for one in hit.messages]


def report(rows: Sequence[Row], workspace: Workspace, with_transformer: bool) -> None:
    embedder = load_embedder(workspace.settings.embedding)
    rankers = {
        "BM25 alone": bm25(rows),
        "static vectors alone": nearest(rows, embedder.static_vectors),
    }
    if with_transformer:
        rankers["MiniLM alone"] = nearest(rows, embedder.sentence_vectors)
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
    arguments = parser.parse_args()
    rows = read_corpus(arguments.corpora, arguments.corpus)
    with analysed(rows, arguments.engine) as workspace:
        report(rows, workspace, arguments.transformer)


if __name__ == "__main__":
    main()
