"""Prints the weights of `analysis/search/ranking.py`, fitted on the topic names of zulip-dev.

python -m training.search CORPORA
"""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from benchmarks.corpora import Row, read_corpus
from benchmarks.search import analysed, named_topics
from stack_pipeline.analysis.search.ranking import WEIGHTS
from stack_pipeline.analysis.search.scanning import Scope
from stack_pipeline.analysis.search.terms import query_words
from stack_pipeline.services.finding.retrieval import Retrieval, query_embedder
from stack_pipeline.services.finding.search import PASSAGES
from stack_pipeline.store.workspace import Workspace

Choice = tuple[np.ndarray, np.ndarray]  # a row of features for each message, and which are right


def fit_softmax(
    choices: Sequence[Choice], penalty: float, least: float | None = None
) -> np.ndarray:
    """The weights, none below `least`, under which a softmax most favours the right messages."""
    choices = [choice for choice in choices if choice[1].any()]
    features, is_right = (np.concatenate(part) for part in zip(*choices, strict=True))
    group = np.repeat(np.arange(len(choices)), [len(right) for _, right in choices])

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds = np.exp(features @ weights)
        total, right = np.bincount(group, odds), np.bincount(group, odds * is_right)
        slope = features.T @ (odds / total[group] - odds * is_right / right[group])
        size = penalty * weights @ weights
        return float(np.log(total / right).sum() + size), slope + 2 * penalty * weights

    start = np.zeros(features.shape[1])
    return minimize(loss, start, jac=True, bounds=[(least, None)] * len(start)).x


def choices_of(rows: Sequence[Row], workspace: Workspace) -> Iterator[Choice]:
    embedder = query_embedder(workspace)
    with workspace.database.read() as connection:
        for query, right in named_topics(rows):
            retrieval = Retrieval(query, query_words(query), embedder)
            retrieval.scan(connection, Scope())
            ranked = retrieval.best(connection, PASSAGES)
            features = np.array([[one.features[name] for name in WEIGHTS] for one in ranked])
            yield features, np.array([one.message.id in right for one in ranked])


def main() -> None:
    rows = read_corpus(Path(sys.argv[1]), "zulip-dev")
    with analysed(rows) as workspace:
        weights = fit_softmax(list(choices_of(rows, workspace)), penalty=0.1, least=0)
    print(dict(zip(WEIGHTS, weights.round(1).tolist(), strict=True)))


if __name__ == "__main__":
    main()
