"""The one kind of network that makes every learned choice, and the file that holds them all."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import zip_longest
from pathlib import Path

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save_file

from stack_pipeline.analysis.networks.features import Choices, Floats
from stack_pipeline.analysis.networks.text_features import ROLES
from stack_pipeline.core.errors import StacksError
from stack_pipeline.models.files import GROUPING_FILE

RANKERS = ("pairs", "groups", "stacks", "episodes")

# Gives the chance of each option and, in the last column, of none.
Scorer = Callable[[Choices], Floats]


class Ranker:
    """Scores each option from its own features and the maximum over all the options.

    Each weight has a first axis for the members of an ensemble, whose chances are averaged.
    """

    def __init__(
        self, weights: Mapping[str, Floats], own: Sequence[str], pairs: Sequence[str]
    ) -> None:
        """`own` and `pairs` name the features that the weights were trained on, in order."""
        self.weights, self.own, self.pairs = weights, tuple(own), tuple(pairs)

    def __call__(self, choices: Choices) -> Floats:
        _check_names(self.own, choices.own.names)
        _check_names(self.pairs, choices.pairs.names)
        w, (subjects, options) = self.weights, choices.offered.shape
        shape = (len(w["own"]), subjects, options, -1)
        own = _relu(choices.own.values.T @ w["own"] + w["own_bias"])
        pairs = choices.pairs.values.reshape(-1, subjects * options).T
        first = (pairs @ w["pair"]).reshape(shape)
        first += (own @ w["own_to_pair"] + w["pair_bias"])[:, :, None]
        first[:, ~choices.offered] = 0
        pooled = np.concatenate([own, _relu(first).max(axis=2)], axis=-1)
        second = (first.reshape(shape[0], subjects * options, -1) @ w["second"]).reshape(shape)
        second += (pooled @ w["pooled"] + w["pooled_bias"])[:, :, None]
        scores = (_relu(second) @ w["score"][:, None])[..., 0]
        none = _relu(pooled @ w["none"] + w["none_bias"]) @ w["none_score"]
        scores = np.concatenate([np.where(choices.offered, scores, -np.inf), none], axis=-1)
        chances = np.exp(scores - scores.max(axis=-1, keepdims=True))
        mean: Floats = (chances / chances.sum(axis=-1, keepdims=True)).mean(axis=0)
        return mean


@dataclass(frozen=True)
class Networks:
    role_table: Floats  # for each hashed phrase, what it says of each of `ROLES`
    filters: Mapping[str, Floats]  # for each embedding model; see `FeatureExtractor`
    pairs: Scorer
    groups: Scorer
    stacks: Scorer
    episodes: Scorer


@cache
def load_networks(file: Path = GROUPING_FILE) -> Networks:
    stored = safe_open(file, "np")
    inputs = json.loads(stored.metadata()["inputs"])
    _check_names(tuple(inputs["role_table"]), ROLES)

    def arrays(name: str) -> dict[str, Floats]:
        own = filter(lambda key: key.startswith(f"{name}."), stored.keys())
        return {key.partition(".")[2]: stored.get_tensor(key).astype(np.float32) for key in own}

    rankers = (Ranker(arrays(name), **inputs[name]) for name in RANKERS)
    role_table = stored.get_tensor("role_table").astype(np.float32)
    return Networks(role_table, arrays("filters"), *rankers)


def save_networks(networks: Networks, file: Path) -> None:
    arrays = {"role_table": networks.role_table.astype(np.float16)}
    arrays |= {f"filters.{name}": own.astype(np.float16) for name, own in networks.filters.items()}
    inputs: dict[str, object] = {"role_table": ROLES}
    for name in RANKERS:
        ranker = getattr(networks, name)
        arrays |= {f"{name}.{part}": weights for part, weights in ranker.weights.items()}
        inputs[name] = {"own": ranker.own, "pairs": ranker.pairs}
    save_file(arrays, file, {"inputs": json.dumps(inputs)})


def _check_names(trained: tuple[str, ...], given: tuple[str, ...]) -> None:
    if trained != given:
        expected, found = next(pair for pair in zip_longest(trained, given) if pair[0] != pair[1])
        raise StacksError(
            f"{GROUPING_FILE.name} was trained on the feature {expected} where the code gives "
            f"{found}: train it again with `python -m training.grouping`"
        )


def _relu(values: Floats) -> Floats:
    np.maximum(values, 0, out=values)
    return values
