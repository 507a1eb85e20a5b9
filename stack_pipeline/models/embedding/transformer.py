"""A MiniLM forward pass in numpy, for one text at a time."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

Matrix = NDArray[np.float32]

TOKEN_TABLE = "embeddings.word_embeddings.weight"
_HEADS = 12


class Transformer:
    def __init__(self, weights: Path) -> None:
        file = safe_open(weights, "np")
        names = set(file.keys()) - {TOKEN_TABLE}
        self._weights: dict[str, Matrix] = {name: file.get_tensor(name) for name in names}
        self._layers = sum(name.endswith("query.weight") for name in names)

    def __call__(self, tokens: Matrix) -> Matrix:
        """The last layer's vector for each token, given the tokens' rows of the table."""
        positions = self._weights["embeddings.position_embeddings.weight"][: len(tokens)]
        segment = self._weights["embeddings.token_type_embeddings.weight"][0]
        x = self._norm(tokens + positions + segment, "embeddings")
        for index in range(self._layers):
            layer = f"encoder.layer.{index}"
            heard = self._dense(self._attend(x, layer), f"{layer}.attention.output.dense")
            x = self._norm(x + heard, f"{layer}.attention.output")
            wide = _gelu(self._dense(x, f"{layer}.intermediate.dense"))
            x = self._norm(x + self._dense(wide, f"{layer}.output.dense"), f"{layer}.output")
        return x

    def _attend(self, x: Matrix, layer: str) -> Matrix:
        query, key, value = (
            self._dense(x, f"{layer}.attention.self.{part}")
            .reshape(len(x), _HEADS, -1)
            .transpose(1, 0, 2)
            for part in ("query", "key", "value")
        )
        scores = query @ key.transpose(0, 2, 1) * query.shape[-1] ** -0.5
        shares = np.exp(scores - scores.max(axis=-1, keepdims=True))
        mixed: Matrix = shares / shares.sum(axis=-1, keepdims=True) @ value
        return mixed.transpose(1, 0, 2).reshape(x.shape)

    def _dense(self, x: Matrix, name: str) -> Matrix:
        return x @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"]

    def _norm(self, x: Matrix, name: str) -> Matrix:
        x = x - x.mean(axis=-1, keepdims=True)
        x /= np.sqrt((x * x).mean(axis=-1, keepdims=True) + 1e-12)
        scale, shift = (self._weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return np.asarray(x * scale + shift)


def _gelu(x: Matrix) -> Matrix:
    # The tanh form is within 0.001 of the exact one, and numpy has no erf.
    return np.asarray(0.5 * x * (1 + np.tanh(x * (0.7978846 + 0.0356774 * x * x))))
