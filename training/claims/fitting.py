"""Fits the chance that a likely point is right, and the score from which its kind is claimed."""

from collections.abc import Sequence
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from training.claims.candidates import Candidate, Labelling

PRECISION = 0.8  # on the tuning chats, so that three in four holds on others
_LABELLINGS = get_args(Labelling)
# Slopes are drawn towards trusting the kind's own chance alone, as each kind has few labels.
_PRIOR_SLOPES, _PRIOR_STRENGTH = (0.5, 0.0), 4.0
_STEPS = 25


def fit(candidates: Sequence[Candidate]) -> list[float]:
    """Return the slope of each sign and the least score, for the candidates of one kind.

    That score is the lowest at which each labelling's expected precision reaches `PRECISION`.
    """
    weights = _logistic([one for one in candidates if one.is_right is not None])
    slopes, (shared, *offsets) = weights[: len(_PRIOR_SLOPES)], weights[len(_PRIOR_SLOPES) :]
    least = []
    for labelling, offset in zip(_LABELLINGS, offsets, strict=True):
        scores = np.sort([slopes @ one.signs for one in candidates if one.labelling == labelling])
        scores = scores[::-1]
        expected = np.cumsum(_sigmoid(scores + shared + offset)) / np.arange(1, len(scores) + 1)
        least.append(scores[max(np.count_nonzero(expected >= PRECISION) - 1, 0)])
    return [round(float(one), 3) for one in (*slopes, max(least))]


def _logistic(labelled: Sequence[Candidate]) -> NDArray[np.float64]:
    """The slopes, an intercept, and an offset for each labelling, as some are more lenient."""
    x = np.array([[*one.signs, 1, *(one.labelling == n for n in _LABELLINGS)] for one in labelled])
    y = np.array([one.is_right for one in labelled], float)
    prior = np.array([*_PRIOR_SLOPES, 0, *(0 for _ in _LABELLINGS)])
    strength = np.where(np.arange(len(prior)) == len(_PRIOR_SLOPES), 0.01, _PRIOR_STRENGTH)
    weights = prior.copy()
    for _ in range(_STEPS):
        chance = _sigmoid(x @ weights)
        curvature = (x.T * chance * (1 - chance)) @ x + np.diag(strength)
        weights -= np.linalg.solve(curvature, x.T @ (chance - y) + strength * (weights - prior))
    return weights


def _sigmoid(logits: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray(1 / (1 + np.exp(-logits)))
