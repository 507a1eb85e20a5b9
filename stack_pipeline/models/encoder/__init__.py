"""The shipped encoder that reads a message for its points. `training/points` makes its files.

One network turns a message into a vector, and scores its sentences as quotations and its words as
parts of a title. A second reads that vector beside its neighbours' and gives each label's chance.
"""

import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from stack_pipeline.core.errors import StacksError
from stack_pipeline.models.layers import session, through
from stack_pipeline.models.memo import Memo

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
    def __init__(self, folder: Path = FOLDER) -> None:
        self.vocabulary = Vocabulary(folder)
        self._layers = [session(file) for file in sorted(folder.glob("layer-*.onnx"))]
        self._context = session(folder / "context.onnx")
        names = self._context.get_modelmeta().custom_metadata_map
        self.labels: list[str] = names["labels"].split()
        self._features = names["features"].split()
        self._remembered = Memo(self._encodings, 10_000)

    def encode(self, messages: Sequence[tuple[str, ...]]) -> list[Encoding]:
        """Of each message, given as its sentences."""
        return self._remembered(messages)

    def chances(self, vectors: Vector, features: Floats, names: Sequence[str]) -> Floats:
        """A row of `labels` for each message, from its own vector and its three neighbours'."""
        if list(names) != self._features:
            raise StacksError("the encoder was trained on other features; train it again")
        inputs = {"vectors": vectors / np.float32(127), "features": features}
        chances: Floats = self._context.run(None, inputs)[0]
        return chances

    def _encodings(self, messages: Sequence[tuple[str, ...]]) -> list[Encoding]:
        tokens = [self.vocabulary.tokens(sentences) for sentences in messages]
        outputs = through(self._layers, [np.array(own.ids, np.int64) for own in tokens])
        return [self._encoding(own, *output) for own, output in zip(tokens, outputs, strict=True)]

    def _encoding(self, tokens: Tokens, vector: Floats, scores: Floats) -> Encoding:
        places = np.array(tokens.sentences[1:-1], np.int64)
        means = np.bincount(places, scores[1:-1, 0]) / np.maximum(np.bincount(places), 1)
        chances = (1 / (1 + np.exp(-scores[:, 1]))).tolist()
        title_words: dict[str, float] = {}
        for at, word in self.vocabulary.words(tokens.ids).items():
            title_words[word] = max(chances[at], title_words.get(word, 0))
        return Encoding(np.rint(vector[0] * 127).astype(np.int8), means.tolist(), title_words)


@cache
def load_encoder() -> Encoder:
    return Encoder()
