"""Runs a MiniLM or a RoBERTa of any depth with onnxruntime, in 8 bits.

`layer-WIDTH.onnx`, which `training/layer_graph.py` writes, is one layer without weights. Each layer
of each model is a copy of it that is given its weights on loading.
"""

import math
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

Matrix = NDArray[np.float32]
Weights = Mapping[str, NDArray[Any]]

LAYER_GRAPHS = {width: Path(__file__).with_name(f"layer-{width}.onnx") for width in (384, 768)}
CORES = min(os.cpu_count() or 1, 8)  # that a transformer is worth spreading over
WIDTH = 384
POSITIONS = 128  # the most tokens that a text may have
BERT_TOKEN_TABLE = "embeddings.word_embeddings.weight"
_BERT_NAMES = {
    "qkv": ("attention.self.query", "attention.self.key", "attention.self.value"),
    "attention_output": ("attention.output.dense",),
    "attention_norm": ("attention.output.LayerNorm",),
    "intermediate": ("intermediate.dense",),
    "output": ("output.dense",),
    "output_norm": ("output.LayerNorm",),
}
_LARGEST_WEIGHT = 63  # With all 8 bits, sums overflow on processors without VNNI.
_TEXTS_PER_TASK = 32
_FIRST_POSITIONS = slice(POSITIONS)


class Transformer:
    def __init__(self, weights: Weights, token_vectors: Callable[[Sequence[int]], Matrix]) -> None:
        """`weights` come from `quantise`. `token_vectors` looks up a row for each token."""
        self._weights = weights
        self._token_vectors = token_vectors
        depth = sum(name.endswith("qkv.bias") for name in weights)
        self._layers = [_layer(_with_prefix(weights, f"layers.{at}.")) for at in range(depth)]

    def __call__(self, texts: Sequence[Sequence[int]], threads: int) -> Iterator[Matrix]:
        """For each text's tokens, the last layer's vector of each token."""
        size = min(_TEXTS_PER_TASK, math.ceil(len(texts) / threads)) or 1
        tasks = [texts[start : start + size] for start in range(0, len(texts), size)]
        run = _thread_pool(threads).map if threads > 1 and len(tasks) > 1 else map
        for start in range(0, len(tasks), 4 * threads):  # A few at a time, as states are large.
            for states in run(self._run_layers, tasks[start : start + 4 * threads]):
                yield from states

    def _run_layers(self, texts: Sequence[Sequence[int]]) -> list[Matrix]:
        # Each text has a call of its own, as 8-bit arithmetic would make it depend on its batch.
        states = [self._embed(tokens) for tokens in texts]
        for layer in self._layers:  # In this order a layer's weights stay in the processor's cache.
            states = [layer.run(None, {"tokens": state})[0] for state in states]
        return states

    def _embed(self, tokens: Sequence[int]) -> Matrix:
        x: Matrix = self._token_vectors(tokens) + self._weights["positions"][: len(tokens)]
        x -= x.mean(axis=1, keepdims=True)
        x /= np.sqrt(np.einsum("ij,ij->i", x, x) / x.shape[1] + 1e-12)[:, None]
        x *= self._weights["input_norm.weight"]
        x += self._weights["input_norm.bias"]
        return x


def from_bert(
    tensor: Callable[[str], Matrix], layers: Sequence[int], positions: slice = _FIRST_POSITIONS
) -> dict[str, Matrix]:
    """These layers of a BERT checkpoint and its input's weights, under our names.

    `tensor` reads one of the checkpoint's tensors by its name.
    """
    places = tensor("embeddings.position_embeddings.weight")[positions]
    weights = {"positions": places + tensor("embeddings.token_type_embeddings.weight")[0]}
    for part in ("weight", "bias"):
        weights[f"input_norm.{part}"] = tensor(f"embeddings.LayerNorm.{part}")
        for at, layer in enumerate(layers):
            for ours, theirs in _BERT_NAMES.items():
                tensors = [tensor(f"encoder.layer.{layer}.{name}.{part}") for name in theirs]
                weights[f"layers.{at}.{ours}.{part}"] = np.concatenate(tensors)
    return weights


def quantise(weights: Weights) -> dict[str, NDArray[Any]]:
    """The weights, with each layer's matrices as whole numbers and a scale for each output."""
    result = dict(weights)
    for name, matrix in weights.items():
        if name.startswith("layers.") and matrix.ndim == 2:
            scale = np.abs(matrix).max(axis=1) / np.float32(_LARGEST_WEIGHT)
            result[name] = np.ascontiguousarray(np.rint(matrix / scale[:, None]).astype(np.int8).T)
            result[name.replace("weight", "scale")] = scale
    return result


def _with_prefix(weights: Weights, prefix: str) -> dict[str, NDArray[Any]]:
    """The tensors whose names have the prefix, named without it."""
    return {name.removeprefix(prefix): weights[name] for name in weights if name.startswith(prefix)}


def load_tokenizer(path: Path) -> Any:
    """A tokenizer that neither pads nor cuts."""
    tokenizer = Tokenizer.from_file(path)
    tokenizer.padding = tokenizer.truncation = None
    return tokenizer.compile()


def _layer(weights: Weights) -> "InferenceSession":
    from onnxruntime import InferenceSession, OrtValue, SessionOptions, disable_telemetry_events

    # A program that imported onnxruntime before us has started its telemetry. Ours stays out of it.
    disable_telemetry_events()
    options = SessionOptions()
    options.intra_op_num_threads = 1  # A short text is too little work to share out.
    values = list(map(OrtValue.ortvalue_from_numpy, weights.values()))
    options.add_external_initializers(list(weights), values)
    graph = LAYER_GRAPHS[len(weights["output.bias"])].read_bytes()
    return InferenceSession(graph, options, providers=["CPUExecutionProvider"])


@cache
def _thread_pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads)
