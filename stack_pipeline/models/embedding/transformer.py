"""A MiniLM of any depth, run by onnxruntime from its safetensors.

`layer.onnx`, from `training/layer_graph.py`, has no weights: each layer's are given to a copy of
it.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

from stack_pipeline.models.layers import TEXTS_AT_ONCE, session, through

Matrix = NDArray[np.float32]

GRAPH = "layer.onnx"
WIDTH = 384
TOKEN_TABLE = "embeddings.word_embeddings.weight"
_LARGEST_WEIGHT = 63  # With all 8 bits, sums overflow on processors without VNNI.


class Tokens(NamedTuple):
    """One text's tokens, or a pair's."""

    first: Sequence[int]
    second: Sequence[int] = ()


class Transformer:
    def __init__(self, weights: Path, prefix: str = "") -> None:
        """`prefix` begins the names of the transformer's own tensors in the file."""
        file = safe_open(weights, "np")
        names = [name.removeprefix(prefix) for name in file.keys()]  # noqa: SIM118

        def under(part: str) -> dict[str, Matrix]:
            own = (name for name in names if name.startswith(part) and name != TOKEN_TABLE)
            return {name.removeprefix(part): file.get_tensor(prefix + name) for name in own}

        table = file.get_slice(prefix + TOKEN_TABLE)
        self._row = lru_cache(maxsize=10_000)(lambda token: table[token : token + 1])
        self._embeddings = under("embeddings.")
        depth = sum(name.endswith("query.weight") for name in names)
        graph = files(__package__).joinpath(GRAPH).read_bytes()
        layers = (under(f"encoder.layer.{number}.") for number in range(depth))
        self._layers = [session(graph, dict(_quantised(layer))) for layer in layers]

    def __call__(self, texts: Sequence[Tokens]) -> Iterator[Matrix]:
        """For each text, the last layer's vector of each token."""
        for start in range(0, len(texts), TEXTS_AT_ONCE):
            embedded = [self._embedded(text) for text in texts[start : start + TEXTS_AT_ONCE]]
            yield from (state for (state,) in through(self._layers, embedded))

    def _embedded(self, text: Tokens) -> Matrix:
        x: Matrix = np.concatenate([self._row(token) for token in (*text.first, *text.second)])
        x += self._embeddings["position_embeddings.weight"][: len(x)]
        segments = self._embeddings["token_type_embeddings.weight"]
        x += np.repeat(segments, [len(text.first), len(text.second)], axis=0)
        x -= x.mean(axis=1, keepdims=True)
        x /= np.sqrt((x * x).mean(axis=1, keepdims=True) + 1e-12)
        return x * self._embeddings["LayerNorm.weight"] + self._embeddings["LayerNorm.bias"]


def _quantised(weights: Mapping[str, Matrix]) -> Iterator[tuple[str, NDArray[Any]]]:
    """Each matrix as whole numbers with a scale for each output, and the rest as it is."""
    for name, tensor in weights.items():
        if tensor.ndim == 1:
            yield name, tensor
            continue
        scale = np.abs(tensor).max(axis=1) / np.float32(_LARGEST_WEIGHT)
        yield name, np.ascontiguousarray(np.rint(tensor / scale[:, None]).astype(np.int8).T)
        yield name.replace("weight", "scale"), scale
