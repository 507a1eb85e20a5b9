"""Fits the models that `analysis/search/answers.py` and `verdicts.py` describe."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize

from stack_pipeline.analysis.search.answer_features import Candidate, Features, lexical_features
from stack_pipeline.analysis.search.answers import ScoredCandidate, Weights, shortlist
from stack_pipeline.analysis.search.verdicts import lead_features, rank_again
from stack_pipeline.models.embedder import Embedder
from training.answers.cases import Case
from training.search import fit_softmax

_PENALTY = 0.3
_PRECISION = 0.88  # of the replies that are called answered, by the model's own chances
_ORDER = ("shortlist", "length", "asks", "settles", "weight")
_COSINES = ("cosine", "cosine_in_context")
_FINAL = ("order", "reading", "later_chance", "later_news")
_FOUND = (
    *("reading", "share", "cosine_in_context", "follows_fit"),
    *("asks", "lacks_form", "later_news_in_stack"),
)

Choice = tuple[Sequence[Candidate], Sequence[Features]]


def fit_rankers(cases: Sequence[Case], embedder: Embedder | None) -> dict[str, Weights]:
    """Return `shortlist` and `order`, which learn from the questions that have an answer."""
    cases = [case for case in cases if case.question.right]
    whole = [(c.candidates, lexical_features(c.query, c.candidates, embedder)) for c in cases]
    first = _ranker(cases, whole, list(whole[0][1][0]), _PENALTY)
    short = [shortlist(c.query, *own, first, embedder) for c, own in zip(cases, whole, strict=True)]
    names = _ORDER + _COSINES if embedder else _ORDER
    return {"shortlist": first, "order": _ranker(cases, short, names, _PENALTY / 10)}


def fit_verdicts(
    cases: Sequence[Case], readings: Sequence[Sequence[ScoredCandidate]]
) -> dict[str, Weights]:
    """Return `final` and `found`, from each case's candidates as the reader has read them."""
    choices = [(own, [one.features for one in own]) for own in readings]
    final = _ranker(cases, choices, _FINAL, _PENALTY)
    ranked = [rank_again(c.query, own, final) for c, own in zip(cases, readings, strict=True)]
    x = _matrix([lead_features(own) for own in ranked], _FOUND)
    signs = np.array(
        [1 if c.is_right(own[0]) else -1 for c, own in zip(cases, ranked, strict=True)]
    )

    def loss(w: np.ndarray) -> float:
        return float(
            np.logaddexp(0, -signs * (x @ w[1:] + w[0])).sum() + _PENALTY / 2 * w[1:] @ w[1:]
        )

    weights = minimize(loss, np.zeros(1 + len(_FOUND))).x
    # The chances give a steadier threshold than the labels of the few cases near it would.
    odds = np.sort(x @ weights[1:] + weights[0])[::-1]
    precision = np.cumsum(1 / (1 + np.exp(-odds))) / np.arange(1, len(odds) + 1)
    weights[0] -= odds[(precision >= _PRECISION).sum()]
    return {"final": final, "found": _named(["bias", *_FOUND], weights)}


def _ranker(
    cases: Sequence[Case], choices: Sequence[Choice], names: Sequence[str], penalty: float
) -> Weights:
    rows = [
        (_matrix(features, names), np.array([case.is_right(one) for one in candidates]))
        for case, (candidates, features) in zip(cases, choices, strict=True)
    ]
    return _named(names, fit_softmax(rows, penalty))


def _matrix(features: Sequence[Features], names: Sequence[str]) -> np.ndarray:
    return np.array([[own[name] for name in names] for own in features], float)


def _named(names: Sequence[str], weights: np.ndarray) -> Weights:
    return {name: round(float(w), 2) + 0 for name, w in zip(names, weights, strict=True)}
