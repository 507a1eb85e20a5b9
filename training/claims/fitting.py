"""Fits the chance that a likely point is right, and the score from which its kind is claimed."""

from collections.abc import Sequence
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from training.claims.candidates import Candidate, Labelling

_OVERALL_PRECISION = 0.8  # as counted, with a margin so that three in four holds on other chats
_LEAST_PRECISION = 0.75  # as the fit expects it, for each labelling by itself
_LABELLINGS = get_args(Labelling)
# Slopes are drawn towards trusting the kind's own chance alone, as each kind has few labels.
_PRIOR_SLOPES, _SLOPE_STRENGTH = (0.5, 0.0), 4.0
_STEPS = 25


def fit(candidates: Sequence[Candidate]) -> list[float]:
    """Return the slope of each sign and the least score, for the candidates of one kind.

    That score is the lowest at which the claims are precise enough.
    """
    weights = _logistic([one for one in candidates if one.is_right is not None])
    slopes, (shared, *offsets) = weights[: len(_PRIOR_SLOPES)], weights[len(_PRIOR_SLOPES) :]
    scores = np.array([slopes @ one.signs for one in candidates])
    labellings = np.array([_LABELLINGS.index(one.labelling) for one in candidates])
    chances = _sigmoid(scores + shared + np.array(offsets)[labellings])

    def is_precise(least: float) -> bool:
        claimed = [chances[(scores >= least) & (labellings == at)] for at in range(len(offsets))]
        expected = min(own.mean() for own in claimed if own.size)
        labels = [one.is_right for one, s in zip(candidates, scores, strict=True) if s >= least]
        counted = labels.count(True) / max(len(labels) - labels.count(None), 1)
        return bool(counted >= _OVERALL_PRECISION and expected >= _LEAST_PRECISION)

    least = next(filter(is_precise, np.sort(scores)), scores.max())
    return [round(float(one), 3) for one in (*slopes, least)]


def _logistic(labelled: Sequence[Candidate]) -> NDArray[np.float64]:
    """The slopes, an intercept, and an offset for each labelling, as some are more lenient."""
    x = np.array([[*one.signs, 1, *(one.labelling == n for n in _LABELLINGS)] for one in labelled])
    y = np.array([one.is_right for one in labelled], float)
    prior = np.array([*_PRIOR_SLOPES, 0, *(0 for _ in _LABELLINGS)])
    strength = np.array(
        [*(_SLOPE_STRENGTH for _ in _PRIOR_SLOPES), 0.01, *(1 for _ in _LABELLINGS)]
    )
    weights = prior.copy()
    for _ in range(_STEPS):
        chance = _sigmoid(x @ weights)
        curvature = (x.T * chance * (1 - chance)) @ x + np.diag(strength)
        weights -= np.linalg.solve(curvature, x.T @ (chance - y) + strength * (weights - prior))
    return weights


def _sigmoid(logits: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray(1 / (1 + np.exp(-logits)))
