"""The shipped encoder that reads a message for its points. `training/points` makes its files.

One network turns a message into a vector, and scores its sentences as quotations and its words as
parts of a title. A second reads that vector beside its neighbours' and gives each label's chance.
"""

import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from stack_pipeline.core.errors import StacksError

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

Floats = NDArray[np.float32]
Vector = NDArray[np.int8]  # whole numbers, so that one that was stored equals one just made

FOLDER = Path(__file__).parent
WIDTH = 128
_MOST_TOKENS = 96
_MOST_TOKENS_A_SENTENCE = 56


class Tokens(NamedTuple):
    ids: list[int]
    sentences: list[int]  # each token's sentence; -1 for the first and the last token


class Encoding(NamedTuple):
    vector: Vector
    quotability: list[float]  # of each sentence that was read
    title_words: dict[str, float]  # the chance that a person would name the topic with each word


class Vocabulary:
    def __init__(self, folder: Path = FOLDER) -> None:
        tokenizer = Tokenizer.from_file(folder / "tokenizer.json")
        self._tokenizer = tokenizer.compile()
        ids = json.loads((folder / "tokenizer.json").read_bytes())["model"]["vocab"]
        self._spellings: list[str] = sorted(ids, key=ids.get)
        self._first, self._last = self._tokenizer.encode("").ids

    def pieces(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=False).ids)

    def tokens(self, sentences: Sequence[str]) -> Tokens:
        """As much of a message's start as the encoder reads."""
        ids, owners = [self._first], [-1]
        for at, sentence in enumerate(sentences):
            if not (room := min(_MOST_TOKENS_A_SENTENCE, _MOST_TOKENS - 1 - len(ids))):
                break
            pieces = self.pieces(sentence.encode(errors="replace").decode())[:room]
            ids += pieces
            owners += [at] * len(pieces)
        return Tokens([*ids, self._last], [*owners, -1])

    def words(self, ids: Sequence[int]) -> dict[int, str]:
        """The words that these tokens spell, without case or accents, by where each begins."""
        found: dict[int, str] = {}
        for at, piece in enumerate(self._spellings[id] for id in ids):
            if piece.isalnum():
                found[at] = piece
            elif piece.startswith("##") and found:
                found[next(reversed(found))] += piece[2:]
        return found


class Encoder:
    """It reads one message at a time, as an int8 network's answer would vary with its batch."""

    def __init__(self, folder: Path = FOLDER) -> None:
        self.vocabulary = Vocabulary(folder)
        self._message = _session(folder / "message.onnx")
        self._context = _session(folder / "context.onnx")
        names = self._context.get_modelmeta().custom_metadata_map
        self.labels: list[str] = names["labels"].split()
        self._features = names["features"].split()

    def encode(self, sentences: Sequence[str]) -> Encoding:
        ids, owners = self.vocabulary.tokens(sentences)
        vector, scores = self._message.run(None, {"ids": np.array(ids, np.int64)})
        places = np.array(owners[1:-1], np.int64)
        means = np.bincount(places, scores[1:-1, 0]) / np.maximum(np.bincount(places), 1)
        chances = (1 / (1 + np.exp(-scores[:, 1]))).tolist()
        title_words: dict[str, float] = {}
        for at, word in self.vocabulary.words(ids).items():
            title_words[word] = max(chances[at], title_words.get(word, 0))
        return Encoding(np.rint(vector[0] * 127).astype(np.int8), means.tolist(), title_words)

    def chances(self, vectors: Vector, features: Floats, names: Sequence[str]) -> Floats:
        """A row of `labels` for each message, from its own vector and its three neighbours'."""
        if list(names) != self._features:
            raise StacksError("the encoder was trained on other features; train it again")
        inputs = {"vectors": vectors / np.float32(127), "features": features}
        chances: Floats = self._context.run(None, inputs)[0]
        return chances


@cache
def load_encoder() -> Encoder:
    return Encoder()


def _session(file: Path) -> "InferenceSession":
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # a run spreads its days over the cores
    return onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])
