"""The shipped encoder, which `python -m training.encoder` makes.

One pass over a message gives all that the analysis needs of a transformer: a vector of its meaning,
a vector for finding points, and scores for its sentences and words. A small second network reads
the point vector beside its neighbours' and gives the chance of each label.
"""

import math
import re
from collections.abc import Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open
from safetensors.numpy import load_file

from stack_pipeline.core.records import Encoding
from stack_pipeline.models.files import ENCODER_FILES, EncoderFiles
from stack_pipeline.models.transformer import Matrix, Transformer, load_tokenizer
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


class Tokens(NamedTuple):
    ids: list[int]
    sentences: list[int]  # each token's sentence; -1 for the first and the last token


class Vocabulary:
    def __init__(self, file: Path = ENCODER_FILES.tokenizer) -> None:
        self._tokenizer = load_tokenizer(file)
        self._first, self._last = self._tokenizer.encode("").ids
        self._spelling = cache(self._tokenizer.id_to_token)

    def tokenise(self, text: ParsedText) -> Tokens:
        """The tokens of as much of a message's start as the encoder reads."""
        ids, owners = [self._first], [-1]
        for at, sentence in enumerate(text.sentences):
            if not (room := min(_MOST_TOKENS_PER_SENTENCE, _MOST_TOKENS - 1 - len(ids))):
                break
            plain = model_input(sentence.text)
            pieces = self._tokenizer.encode(plain, add_special_tokens=False).ids[:room]
            ids += pieces
            owners += [at] * len(pieces)
        return Tokens([*ids, self._last], [*owners, -1])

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
        tokens = [self._vocabulary.tokenise(text) for text in texts]
        states = self._transformer([own.ids for own in tokens], threads)
        return list(map(self._apply_heads, tokens, states))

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
        return Encoding(
            sentence_vector=pack_vector(self._dense(mean, "sentence_head")) if title_words else b"",
            point_vector=np.rint(point * 127).astype(np.int8).tobytes(),
            quotation_scores=quotation.astype("<f2").tobytes(),
            title_words=" ".join(title_words),
            title_scores=bytes(title_words.values()),
        )

    def _dense(self, x: Matrix, name: str) -> Matrix:
        result: Matrix = x @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"]
        return result

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        return Vocabulary(self._files.tokenizer)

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
