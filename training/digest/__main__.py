"""Fits the digest's models to the model-labelled periods, and writes their file in place."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import save_file
from scipy.optimize import minimize
from scipy.special import expit

from benchmarks.periods import periods
from stack_pipeline.analysis.digest.logistic import WEIGHTS_FILE, as_matrix
from training.digest.examples import EXAMPLES, Example, read_period

# The encoder was trained on the last two, so its chances are too good there, and they count half.
_TRAIN = {"more-train": 1.0, "train": 0.5, "team-train": 0.5}
_DEV = {"dev": 1.0, "more-dev": 1.0, "team-dev": 1.0}
_PENALTY = 10.0

Array = NDArray[np.float64]


class Examples:
    def __init__(self, weighted: Sequence[tuple[Example, float]]) -> None:
        rows = [one.features for one, _ in weighted]
        self.inputs = as_matrix(rows).astype(np.float64)
        self.names = np.array([n for n, own in rows[0].items() for _ in range(np.size(own))])
        self.targets = np.array([one.target for one, _ in weighted], np.float64)
        self.shares = np.array([share for _, share in weighted])

    def loss(self, scores: Array) -> float:
        return float(self.shares @ (np.logaddexp(0, scores) - self.targets * scores))


def fit(train: Examples, without: str = "") -> tuple[Array, float]:
    """Return a weight for each column, and the bias. The feature `without` weighs nothing."""
    names, sizes = np.unique(train.names, return_counts=True)
    is_vector = np.isin(train.names, names[sizes > 1])
    # A vector comes in the scale that suits the penalty. Each other feature is standardised.
    scale = np.where(is_vector, 1, 1 / (train.inputs.std(0) + 1e-6)) * (train.names != without)
    mean = train.inputs.mean(0)
    inputs = (train.inputs - mean) * scale

    def objective(point: Array) -> tuple[float, Array]:
        weights, scores = point[1:], inputs @ point[1:] + point[0]
        errors = train.shares * (expit(scores) - train.targets)
        slope = np.append(errors.sum(), errors @ inputs + _PENALTY * weights)
        return train.loss(scores) + _PENALTY * float(weights @ weights) / 2, slope

    point = minimize(objective, np.zeros(1 + len(mean)), jac=True, method="L-BFGS-B").x
    return point[1:] * scale, float(point[0] - mean @ (point[1:] * scale))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training.digest", description=__doc__)
    parser.add_argument("corpora", type=Path, help="the folder of the labelled corpora")
    parser.add_argument("--keep", type=Path, help="a folder to keep the workspaces in")
    parser.add_argument("--ablate", action="store_true", help="also fit without each feature")
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        train_periods, dev_periods = (
            [
                (period, read_period(period, arguments.keep or Path(scratch)), share)
                for name, share in sets.items()
                for period in periods(arguments.corpora, name)
            ]
            for sets in (_TRAIN, _DEV)
        )
    tensors = {}
    for model, examples in EXAMPLES.items():
        train, dev = (
            Examples([(one, share) for *period, share in own for one in examples(*period)])
            for own in (train_periods, dev_periods)
        )
        weights, bias = fit(train)
        loss = dev.loss(dev.inputs @ weights + bias)
        print(f"{model}: {len(train.targets):,} examples; loss on dev {loss:.1f}")
        tensors[f"{model}.bias"] = np.array([bias], np.float32)
        for name in dict.fromkeys(train.names.tolist()):
            own = tensors[f"{model}.{name}"] = weights[train.names == name].astype(np.float32)
            line = f"  {name}: {own[0]:+.2f}" if len(own) == 1 else f"  {name}"
            if arguments.ablate:
                others, bias = fit(train, without=name)
                line += f", loss {dev.loss(dev.inputs @ others + bias) - loss:+.1f} without it"
            print(line, flush=True)
    save_file(tensors, WEIGHTS_FILE)


if __name__ == "__main__":
    main()
