"""The shipped encoder, which `python -m training.encoder` makes.

One pass over a message gives all that the analysis needs of a transformer: a vector of its meaning,
a vector for finding points, and scores for its sentences and words. A small second network reads
the point vector beside its neighbours' and gives the chance of each label.
"""

import math
import re
from collections.abc import Iterator, Sequence
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open
from safetensors.numpy import load_file

from stack_pipeline.core.records import Encoding
from stack_pipeline.models.files import ENCODER_FILES, EncoderFiles
from stack_pipeline.models.headlines import Word, find_headlines
from stack_pipeline.models.transformer import Matrix, Transformer, Weights, load_tokenizer
from stack_pipeline.text.cleaning import with_link_labels
from stack_pipeline.text.parsing import ParsedText

POINT_WIDTH = 128
TOKEN_SCORES = ("quotation", "title")
LABELS = (
    *("decision", "action", "outcome", "question", "answer", "announcement", "open"),
    *("useful", "notable", "essential", "reverses", "completes"),
)
_MOST_TOKENS = 96
_MOST_TOKENS_PER_SENTENCE = 56
_URL = re.compile(r"https?://\S*/([a-z]{3,12})/[^\s/]*(?!\S)|https?://\S+")
_MENTION = re.compile(r"(?<!\w)@(?!(?:all|everyone|channel|here)\b)[\w.-]+(?: [A-Z][a-z]+\b)?")
_ATTACHMENT = re.compile(r"\[attachment[^\]]{0,200}\]")
# Mentions, placeholders, emoji and their names, and the marks of meeting bots.
_NO_TITLE = re.compile(r"@|[\[\]]|(?<!\w):[\w+-]+:|[\u2600-\u27bf\U0001f000-\U0001faff]")


class Tokens(NamedTuple):
    ids: list[int]
    sentences: list[int]  # each token's sentence; -1 for the first and the last token
    words: list[Word]


class Vocabulary:
    def __init__(self, file: Path = ENCODER_FILES.tokenizer) -> None:
        self._tokenizer = load_tokenizer(file)
        self._first, self._last = self._tokenizer.encode("").ids
        self._spelling = cache(self._tokenizer.id_to_token)
        self._pieces = lru_cache(maxsize=100_000)(self._split_word)

    def tokenise(self, text: ParsedText) -> Tokens:
        """The tokens of as much of a message's start as the encoder reads."""
        ids, owners, words = [self._first], [-1], []
        for at, sentence in enumerate(text.sentences):
            if not (room := min(_MOST_TOKENS_PER_SENTENCE, _MOST_TOKENS - 1 - len(ids))):
                break
            end, written = len(ids) + room, set(with_link_labels(sentence.text).split())
            for word in model_input(sentence.text).split():
                if (pieces := self._pieces(word)) and len(ids) < end:
                    is_whole = word in written and len(ids) + len(pieces) <= end
                    words.append(Word(word, len(ids), at, is_whole and not _NO_TITLE.search(word)))
                    ids += pieces[: end - len(ids)]
            owners += [at] * (len(ids) - len(owners))
        return Tokens([*ids, self._last], [*owners, -1], words)

    def _split_word(self, word: str) -> list[int]:
        return list(self._tokenizer.encode(word, add_special_tokens=False).ids)

    def spell_words(self, ids: Sequence[int]) -> dict[int, str]:
        """The words that these tokens spell, without case or accents, by where each begins."""
        found: dict[int, str] = {}
        for at, piece in enumerate(map(self._spelling, ids)):
            if piece.isalnum():
                found[at] = piece
            elif piece.startswith("##") and found:
                found[next(reversed(found))] += piece[2:]
        return found


class Encoder:
    """The tokenizer and the transformer load on first use, as `classify` needs neither."""

    def __init__(self, files: EncoderFiles = ENCODER_FILES) -> None:
        self._files = files
        stored = safe_open(files.weights, "np")
        self._weights = {name: stored.get_tensor(name) for name in stored.keys()}  # noqa: SIM118
        self.feature_names = tuple(stored.metadata()["features"].split())

    def encode(self, texts: Sequence[ParsedText], threads: int = 1) -> list[Encoding]:
        """An encoding for each text, which does not depend on the other texts."""
        return [self._apply_heads(*own) for own in self.read(texts, threads)]

    def read(
        self, texts: Sequence[ParsedText], threads: int = 1
    ) -> Iterator[tuple[Tokens, Matrix]]:
        """Yield each text's tokens with their vectors, which the heads work on."""
        tokens = [self._vocabulary.tokenise(text) for text in texts]
        return zip(tokens, self._transformer([own.ids for own in tokens], threads), strict=True)

    def classify(self, vectors: NDArray[np.int8], features: Matrix) -> Matrix:
        """The chance of each of `LABELS` for each message.

        `vectors` has, for each, its own point vector, those before and after it, and its stack's
        first. `features` has a row of `feature_names` for each.
        """
        scaled = vectors.astype(np.float32) / np.float32(127)
        own = np.hstack([scaled[:, 0], features])
        around = self._dense(scaled[:, 1:], "context.neighbours").reshape(len(own), -1)
        x = self._dense(np.hstack([own, around]), "context.hidden")
        gelu: Matrix = x / 2 * (1 + np.tanh(0.79788456 * (x + 0.044715 * x * x * x)))
        return _sigmoid(self._dense(own, "context.direct") + self._dense(gelu, "context.output"))

    def _apply_heads(self, tokens: Tokens, state: Matrix) -> Encoding:
        mean = state.sum(axis=0) / np.float32(len(state))
        point = np.tanh(self._dense(np.concatenate([mean, state.max(axis=0) / 2]), "point_head"))
        quotation, title = self._dense(state, "token_head").T
        sentences = np.array(tokens.sentences[1:-1], np.int64)
        quotation = np.bincount(sentences, quotation[1:-1]) / np.maximum(np.bincount(sentences), 1)
        levels = np.rint(_sigmoid(title) * 255).astype(np.uint8).tobytes()
        title_words: dict[str, int] = {}
        for at, word in self._vocabulary.spell_words(tokens.ids).items():
            title_words[word] = max(levels[at], title_words.get(word, 0))
        headlines = find_headlines(self._headline_weights, tokens.words, state)
        return Encoding(
            sentence_vector=pack_vector(self._dense(mean, "sentence_head")) if title_words else b"",
            point_vector=np.rint(point * 127).astype(np.int8).tobytes(),
            quotation_scores=quotation.astype("<f2").tobytes(),
            title_words=" ".join(title_words),
            title_scores=bytes(title_words.values()),
            headlines="\n".join(one.text for one in headlines),
            headline_scores=bytes(round(255 * one.chance) for one in headlines),
        )

    def _dense(self, x: Matrix, name: str) -> Matrix:
        result: Matrix = x @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"]
        return result

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        return Vocabulary(self._files.tokenizer)

    @cached_property
    def _headline_weights(self) -> Weights:
        return load_file(self._files.headlines)

    @cached_property
    def _transformer(self) -> Transformer:
        table = load_file(self._files.tokens)
        rows, scales = table["rows"], table["scales"]
        return Transformer(self._weights, lambda ids: rows.take(ids, 0) * scales.take(ids, 0))


@cache
def load_encoder() -> Encoder:
    return Encoder()


def model_input(sentence: str) -> str:
    """The sentence with plain words for its links, attachments and mentions."""
    sentence = with_link_labels(sentence)
    if "/" in sentence or "[" in sentence or "@" in sentence:
        sentence = _ATTACHMENT.sub("attachment", _URL.sub(r"link \1", sentence))
        sentence = _MENTION.sub("@", sentence)
    return sentence.encode(errors="replace").decode()


def unit_vector(vector: Matrix) -> Matrix:
    """The vector scaled to a length of one. Zeros stay zeros."""
    return vector / np.float32(math.sqrt(vector @ vector) or 1)


def pack_vector(vector: Matrix) -> bytes:
    """A vector's direction, in a byte for each dimension. Zeros give no bytes."""
    largest = np.abs(vector).max()
    return np.rint(vector * (127 / largest)).astype(np.int8).tobytes() if largest else b""


def unpack_vector(packed: bytes) -> Matrix:
    """The unit vector that `pack_vector` kept."""
    vector = np.frombuffer(packed, np.int8).astype(np.float32)
    vector /= np.sqrt(vector @ vector)
    return vector


def _sigmoid(logits: Matrix) -> Matrix:
    return np.asarray(0.5 + np.tanh(logits / 2) / 2, np.float32)
