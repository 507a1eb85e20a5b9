"""The one kind of network that makes every learned choice, and the file that holds them all."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file

from stack_pipeline.analysis.networks.model_version import MODEL_FILE

Floats = NDArray[np.floating[Any]]
Indexes = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]
# For each family of signals, such as "time" or "people", an array for each signal.
Signals = Mapping[str, Sequence[NDArray[Any]] | NDArray[Any]]

_RANKERS = ("pairs", "groups", "stacks", "episodes")


class Question(NamedTuple):
    """For each subject: which of its options, or none? Both are named by a message's key."""

    subjects: Indexes  # [subject]
    options: Indexes  # [subject, option]
    offered: Flags  # [subject, option]; false where a row is only padded
    own: Signals  # each [subject]
    pairs: Signals  # each [subject, option]


# Gives the chance of each option and, in the last column, of none.
Judge = Callable[[Question], Floats]


def flatten(signals: Signals) -> Floats:
    return np.concatenate([np.asarray(family, np.float32) for family in signals.values()])


class Ranker:
    """Scores each option in view of its rivals. Each weight has a first axis for the members of
    an ensemble, whose chances are averaged."""

    def __init__(self, weights: Mapping[str, Floats]) -> None:
        self.weights = weights

    def __call__(self, question: Question) -> Floats:
        w, (subjects, options) = self.weights, question.offered.shape
        shape = (len(w["own"]), subjects, options, -1)
        own = _relu(flatten(question.own).T @ w["own"] + w["own_bias"])
        pairs = flatten(question.pairs).reshape(-1, subjects * options).T
        first = (pairs @ w["pair"]).reshape(shape)
        first += (own @ w["own_to_pair"] + w["pair_bias"])[:, :, None]
        first[:, ~question.offered] = 0
        scene = np.concatenate([own, _relu(first).max(axis=2)], axis=-1)
        second = (first.reshape(shape[0], subjects * options, -1) @ w["second"]).reshape(shape)
        second += (scene @ w["scene"] + w["scene_bias"])[:, :, None]
        scores = (_relu(second) @ w["score"][:, None])[..., 0]
        none = _relu(scene @ w["none"] + w["none_bias"]) @ w["none_score"]
        scores = np.concatenate([np.where(question.offered, scores, -np.inf), none], axis=-1)
        chances = np.exp(scores - scores.max(axis=-1, keepdims=True))
        mean: Floats = (chances / chances.sum(axis=-1, keepdims=True)).mean(axis=0)
        return mean


@dataclass(frozen=True)
class Model:
    manner: Floats
    pairs: Judge
    groups: Judge
    stacks: Judge
    episodes: Judge


@cache
def load_model(file: Path = MODEL_FILE) -> Model:
    arrays = load_file(file)

    def ranker(name: str) -> Ranker:
        own = (key for key in arrays if key.startswith(f"{name}."))
        return Ranker({key.partition(".")[2]: arrays[key] for key in own})

    return Model(arrays["manner"].astype(np.float32), *map(ranker, _RANKERS))


def save_model(model: Model, file: Path) -> None:
    arrays = {
        f"{name}.{part}": weights
        for name in _RANKERS
        for part, weights in getattr(model, name).weights.items()
    }
    save_file(arrays | {"manner": model.manner.astype(np.float16)}, file)


def _relu(values: Floats) -> Floats:
    np.maximum(values, 0, out=values)
    return values
