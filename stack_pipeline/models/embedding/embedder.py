"""Cheap vectors from a model's table of tokens, and dear ones from the whole model."""

import json
import math
from collections.abc import Sequence
from functools import cached_property, lru_cache
from importlib.resources import files as package_files
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open
from tokenizers import Tokenizer

from stack_pipeline.core.errors import InputError
from stack_pipeline.models.embedding.files import ModelFiles
from stack_pipeline.models.embedding.language import is_latin, mostly_latin
from stack_pipeline.models.embedding.transformer import TOKEN_TABLE, WIDTH, Tokens, Transformer
from stack_pipeline.text.words import words

Vectors = NDArray[np.float32]

MAX_WORDS = 200  # of a text, for `embed`
MAX_TOKENS = 128  # of a text, for `encode`
_MAX_WORD_LENGTH = 40
_ROWS_FOR_CENTRE = slice(2000, 22000)


class Embedder:
    """Every vector is a function of its own text alone: a unit row, or zeros if unreadable."""

    width = WIDTH

    def __init__(self, files: ModelFiles, multilingual: bool) -> None:
        self._files = files
        self._multilingual = multilingual
        try:
            self._tokenizer = load_tokenizer(files.tokenizer)
            # Read row by row: the multilingual table is 380 MB, and a chat uses little of it.
            self._table = safe_open(files.weights, "np").get_slice(TOKEN_TABLE)
            self._centre = self._table[_ROWS_FOR_CENTRE].mean(axis=0)
            rows, width = self._table.get_shape()
        except Exception as error:  # both libraries raise a bare Exception for a damaged file
            raise InputError(f"{files.weights.parent}: cannot read the model: {error}") from error
        if width != WIDTH or rows < self._tokenizer.get_vocab_size():
            raise InputError(f"{files.weights}: not a MiniLM model that fits its tokenizer.json")
        common = package_files(__package__).joinpath("common_words.json")
        self.common: dict[str, float] = json.loads(common.read_bytes())
        self.rarity = lru_cache(maxsize=200_000)(self._rarity)
        self._word_vector = lru_cache(maxsize=40_000)(self._weighted_word)
        self._text_vector = lru_cache(maxsize=20_000)(self._static_vector)

    def can_read(self, text: str) -> bool:
        return self._multilingual or mostly_latin(text)

    def embed(self, texts: Sequence[str]) -> Vectors:
        """The mean of each text's word vectors, in which rare words count for more."""
        return _rows([self._text_vector(text) for text in texts])

    def embed_words(self, found: Sequence[str]) -> Vectors:
        """One vector for these words, leaving out those that the model cannot read."""
        vectors = [vector for vector in map(self._word_vector, found) if vector is not None]
        return _unit(_rows(vectors).sum(axis=0))

    def encode(self, texts: Sequence[str], most_tokens: int = MAX_TOKENS) -> Vectors:
        """The transformer's sentence vectors: better than `embed`, and 100 times slower."""
        vectors = np.zeros((len(texts), WIDTH), np.float32)
        cut = (text[: 12 * most_tokens].encode(errors="replace").decode() for text in texts)
        read = {row: text for row, text in enumerate(cut) if words(text) and self.can_read(text)}
        if read:
            tokens = [Tokens(first_tokens(self._tokenizer, t, most_tokens)) for t in read.values()]
            vectors[list(read)] = [_unit(state.mean(axis=0)) for state in self._transformer(tokens)]
        return vectors

    def _rarity(self, word: str) -> float:
        """How much a lower-case word tells, from near 0 ("the") to 1 (a name or a term)."""
        if word in self.common:
            return self.common[word]
        if word.isdigit() or not self.can_read(word):
            # In any language the short words are the common ones; Han and kana come in pairs.
            return 0.7 if word >= "\u0e00" and len(word) == 2 else min(0.9, 0.13 * len(word))
        # Both vocabularies list their tokens from the most frequent down.
        tokens = self._tokens(word)
        if len(tokens) != 1:
            return min(1.0, 0.2 * len(word))
        if self._multilingual:
            return min(0.95, max(0.1, 0.3 * math.log10(max(tokens[0], 1) / 100)))
        return min(0.95, 0.55 + 0.1 * math.log10(max(tokens[0] - 1995, 1)), 0.25 * len(word))

    def _tokens(self, word: str) -> list[int]:
        word = word[:_MAX_WORD_LENGTH].replace("_", " ")
        return list(self._tokenizer.encode(word, add_special_tokens=False).ids)

    def _weighted_word(self, word: str) -> Vectors | None:
        tokens = self._tokens(word) if self._multilingual or is_latin(word) else []
        if not tokens:
            return None
        total = sum(self._table[token : token + 1][0] - self._centre for token in tokens)
        return _unit(np.asarray(total)) * np.float32(self.rarity(word) ** 2)

    def _static_vector(self, text: str) -> Vectors:
        found = words(text)[:MAX_WORDS] if self.can_read(text) else ()
        return self.embed_words(list(dict.fromkeys(found)))

    @cached_property
    def _transformer(self) -> Transformer:
        return Transformer(self._files.weights)


def load_tokenizer(path: Path) -> Any:
    tokenizer = Tokenizer.from_file(path)
    tokenizer.padding = tokenizer.truncation = None
    return tokenizer.compile()


def first_tokens(tokenizer: Any, text: str, most: int) -> list[int]:
    """The text between the marks of its start and end, cut to this many tokens in all."""
    *tokens, end = tokenizer.encode(text).ids
    return [*tokens[: most - 1], end]


def _rows(vectors: Sequence[Vectors]) -> Vectors:
    return np.array(vectors, np.float32).reshape(len(vectors), WIDTH)


def _unit(vector: Vectors) -> Vectors:
    return vector / np.float32(math.sqrt(vector @ vector) or 1)
