"""Vectors from the downloaded model: fast ones from its token table, and its transformer's."""

import json
import math
from collections.abc import Iterable, Sequence
from functools import cache, cached_property, lru_cache

import numpy as np
from safetensors import safe_open

from stack_pipeline.core.errors import InputError
from stack_pipeline.core.settings.analysis import EmbeddingSettings
from stack_pipeline.models.encoder import model_input, pack_vector, unit_vector, unpack_vector
from stack_pipeline.models.files import COMMON_WORDS_FILE, ModelFiles, model_files
from stack_pipeline.models.transformer import (
    BERT_TOKEN_TABLE,
    CORES,
    POSITIONS,
    WIDTH,
    Matrix,
    Transformer,
    from_bert,
    load_tokenizer,
    quantise,
)
from stack_pipeline.text.language import is_latin, mostly_latin
from stack_pipeline.text.parsing import ParsedText
from stack_pipeline.text.words import words

_STATIC_SHARE = 0.6  # of the vector of a text's words, beside a transformer's vector
_MULTILINGUAL_TOKENS = 48
_ZEROS = np.zeros(WIDTH, np.float32)
_MOST_WORDS = 200  # of a text, for its static vector
_LONGEST_WORD = 40
_ROWS_FOR_CENTRE = slice(2000, 22000)


class Embedder:
    """Every vector is a function of its own text alone: a unit row, or zeros if unreadable."""

    def __init__(self, files: ModelFiles, is_multilingual: bool) -> None:
        self.is_multilingual = is_multilingual
        try:
            self._tokenizer = load_tokenizer(files.tokenizer)
            self._weights = safe_open(files.weights, "np")
            # Read row by row: the multilingual table is 380 MB, and a chat uses little of it.
            self._table = self._weights.get_slice(BERT_TOKEN_TABLE)
            self._centre = self._table[_ROWS_FOR_CENTRE].mean(axis=0)
            rows, width = self._table.get_shape()
        except Exception as error:  # Both libraries raise a bare Exception for a damaged file.
            raise InputError(f"{files.weights.parent}: cannot read the model: {error}") from error
        if width != WIDTH or rows < self._tokenizer.get_vocab_size():
            raise InputError(f"{files.weights}: not a MiniLM model that fits its tokenizer.json")
        self.common_words: dict[str, float] = json.loads(COMMON_WORDS_FILE.read_bytes())
        self.rarity = lru_cache(maxsize=200_000)(self._rarity)
        self._word_vector = lru_cache(maxsize=16_000)(self._weighted_vector)

    def can_read(self, found: Sequence[str]) -> bool:
        """Whether the model knows the script of these words."""
        return self.is_multilingual or mostly_latin(found)

    def static_vectors(self, texts: Sequence[str]) -> Matrix:
        """For each text, the mean of its words' vectors."""
        found = (own[:_MOST_WORDS] if self.can_read(own) else () for own in map(words, texts))
        return _rows([self._mean_of_words(own) for own in found])

    def query_vector(self, query: str) -> Matrix:
        """The vector to compare with messages' vectors."""
        return unit_vector(
            self.sentence_vectors([query])[0] + _STATIC_SHARE * self.static_vectors([query])[0]
        )

    def message_vectors(
        self, texts: Sequence[ParsedText], encoded: Sequence[bytes], threads: int
    ) -> list[bytes]:
        """Each message's packed vector: the one that the encoder gave it, plus that of its words.

        The words cover what the encoder leaves out, such as code and the end of a long message.
        """
        if self.is_multilingual:  # The encoder knows the meaning of English only.
            prose = [" ".join(model_input(one.text) for one in text.sentences) for text in texts]
            sentences = list(self.sentence_vectors(prose, _MULTILINGUAL_TOKENS, threads))
        else:
            sentences = [unpack_vector(own) if own else _ZEROS for own in encoded]
        return [
            pack_vector(sentence + _STATIC_SHARE * self._static_vector(text))
            for text, sentence in zip(texts, sentences, strict=True)
        ]

    def sentence_vectors(
        self, texts: Sequence[str], most_tokens: int = POSITIONS, threads: int = CORES
    ) -> Matrix:
        """The transformer's vector for each text: better than a static one, and far slower."""
        vectors = np.zeros((len(texts), WIDTH), np.float32)
        tokens = {}
        for row, whole in enumerate(texts):
            text = whole[: 12 * most_tokens].encode(errors="replace").decode()
            if (found := words(text)) and self.can_read(found):
                *ids, end = self._tokenizer.encode(text).ids
                tokens[row] = [*ids[: most_tokens - 1], end]
        if tokens:
            states = self._transformer(list(tokens.values()), threads)
            vectors[list(tokens)] = [unit_vector(state.mean(axis=0)) for state in states]
        return vectors

    def _static_vector(self, text: ParsedText) -> Matrix:
        """The mean of a message's words, without the names that it mentions."""
        if not (text.is_latin or self.is_multilingual):
            return _ZEROS
        names = {word for one in text.sentences for name, _ in one.mentions for word in words(name)}
        return self._mean_of_words(
            word for word in text.all_words[:_MOST_WORDS] if word not in names
        )

    def _mean_of_words(self, found: Iterable[str]) -> Matrix:
        """One vector for the distinct words that the model can read. Rare ones count for more."""
        packed = b"".join(map(self._word_vector, dict.fromkeys(found)))
        return unit_vector(np.frombuffer(packed, np.float32).reshape(-1, WIDTH).sum(axis=0))

    def _rarity(self, word: str) -> float:
        """How rare a lower-case word is, from near 0 ("the") to 1 (a name or a term)."""
        if word in self.common_words:
            return self.common_words[word]
        if word.isdigit() or not self.can_read([word]):
            # In any language the short words are the common ones; Han and kana come in pairs.
            return 0.7 if word >= "\u0e00" and len(word) == 2 else min(0.9, 0.13 * len(word))
        # Both vocabularies list their tokens from the most frequent down.
        tokens = self._tokens(word)
        if len(tokens) != 1:
            return min(1.0, 0.2 * len(word))
        if self.is_multilingual:
            return min(0.95, max(0.1, 0.3 * math.log10(max(tokens[0], 1) / 100)))
        return min(0.95, 0.55 + 0.1 * math.log10(max(tokens[0] - 1995, 1)), 0.25 * len(word))

    def _tokens(self, word: str) -> list[int]:
        word = word[:_LONGEST_WORD].replace("_", " ")
        return list(self._tokenizer.encode(word, add_special_tokens=False).ids)

    def _token_vector(self, token: int) -> Matrix:
        row: Matrix = self._table[token : token + 1][0]
        return row

    def _weighted_vector(self, word: str) -> bytes:
        """The word's vector as bytes, which join faster than arrays. Empty if it is unreadable."""
        tokens = self._tokens(word) if self.is_multilingual or is_latin(word) else []
        if not tokens:
            return b""
        total = sum(map(self._token_vector, tokens), -len(tokens) * self._centre)
        return (unit_vector(total) * np.float32(self.rarity(word) ** 2)).tobytes()

    @cached_property
    def _transformer(self) -> Transformer:
        depth = sum(name.endswith("query.weight") for name in self._weights.keys())  # noqa: SIM118
        weights = quantise(from_bert(self._weights.get_tensor, range(depth)))
        return Transformer(weights, lambda ids: _rows([self._token_vector(id_) for id_ in ids]))


@cache
def load_embedder(settings: EmbeddingSettings) -> Embedder:
    """The chosen model, downloaded on first use and loaded once in each process."""
    return Embedder(model_files(settings), is_multilingual=settings.model == "multilingual")


def _rows(vectors: Sequence[Matrix]) -> Matrix:
    return np.array(vectors, np.float32).reshape(len(vectors), WIDTH)
