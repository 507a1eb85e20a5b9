"""The digest's logistic regressions, which `python -m training.digest` fits."""

import math
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from stack_pipeline.models.transformer import Matrix, Weights

WEIGHTS_FILE = Path(__file__).with_name("weights.safetensors")

Model = Literal["ranker", "sentences", "context", "pairs"]
Features = Mapping[str, float | Matrix]  # A vector has a weight for each dimension.


def log_odds(model: Model, rows: Iterable[Features]) -> list[float]:
    """Return the model's score for each row. All rows have the same features."""
    if not (rows := list(rows)):
        return []
    weights = _load_weights()
    own = np.hstack([weights[f"{model}.{name}"] for name in rows[0]])
    scores: list[float] = (as_matrix(rows) @ own + weights[f"{model}.bias"]).tolist()
    return scores


def as_matrix(rows: list[Features]) -> NDArray[np.float32]:
    columns = (np.array([row[name] for row in rows], np.float32) for name in rows[0])
    return np.column_stack(list(columns))


def chance(score: float) -> float:
    """Convert log odds to a chance."""
    return 0.5 + math.tanh(score / 2) / 2


def logit(share: float) -> float:
    """Convert a chance to log odds, which stay within about ±4."""
    return math.log((share + 0.02) / (1.02 - share))


@cache
def _load_weights() -> Weights:
    return load_file(WEIGHTS_FILE)
