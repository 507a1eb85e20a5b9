"""The reader: a model that reads a question beside a message, and says whether it is answered.

It is roberta-base-squad2, which learned from Wikipedia, with the small low-rank changes (LoRA) that
`python -m training.reader` fits to chat.
"""

import json
import re
from collections.abc import Mapping, Sequence
from functools import cache
from threading import Lock
from typing import NamedTuple

import numpy as np
from safetensors import safe_open
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from stack_pipeline.core.errors import InputError
from stack_pipeline.models.files import READER_FILE, ReaderFiles, reader_files
from stack_pipeline.models.transformer import (
    BERT_TOKEN_TABLE,
    CORES,
    Matrix,
    Transformer,
    from_bert,
    quantise,
)
from stack_pipeline.text.language import ENGLISH, UNKNOWN, detect_language, mostly_latin
from stack_pipeline.text.words import words

LAYERS = 12
_QUESTION_TOKENS, _CONTEXT_TOKENS, _MESSAGE_TOKENS = 40, 70, 130
_POSITIONS = slice(2, 258)  # RoBERTa counts from 2.
_START, _END = 0, 2  # the tokens around each text
_LINK = re.compile(r"(https?://[^\s/]+)\S*")  # Its path would take many tokens, and say little.

_loading = Lock()


class Passage(NamedTuple):
    context: str  # the topic's title and what was said before, in which no answer is looked for
    message: str  # as "Author: text"


class Tokens(NamedTuple):
    ids: list[int]
    message_start: int  # The message runs from here up to the last token.


class Vocabulary:
    def __init__(self, files: ReaderFiles) -> None:
        # The model has no tokenizer.json. This one has no special tokens for chat to spell out.
        _version, *merges = files.merges.read_text(encoding="utf-8").strip().split("\n")
        vocabulary = json.loads(files.vocabulary.read_bytes())
        described = {
            "version": "1.0",
            "pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True},
            "model": {"type": "BPE", "vocab": vocabulary, "merges": merges},
        }
        self._tokenizer = Tokenizer.from_str(json.dumps(described)).compile()

    def tokenise(self, question: str, passage: Passage) -> Tokens:
        asked = self._ids(f"{question.rstrip('?. ')}?", _QUESTION_TOKENS)
        before = [_START, *asked, _END, _END, *self._ids(passage.context, _CONTEXT_TOKENS)]
        message = self._ids(f"\n{passage.message}", _MESSAGE_TOKENS)
        return Tokens([*before, *message, _END], len(before))

    def _ids(self, text: str, limit: int) -> list[int]:
        plain = _LINK.sub(r"\1", text).encode(errors="replace").decode()
        return list(self._tokenizer.encode(plain, add_special_tokens=False).ids[:limit])


class Reader:
    def __init__(self, files: ReaderFiles) -> None:
        try:
            self._vocabulary = Vocabulary(files)
            table = safe_open(files.weights, "np").get_slice(f"roberta.{BERT_TOKEN_TABLE}")
            self._weights = quantise(_adapted(pretrained_weights(files), load_file(READER_FILE)))
        except Exception as error:  # Both libraries raise a bare Exception for a damaged file.
            raise InputError(f"{files.weights.parent}: cannot read the model: {error}") from error
        self._transformer = Transformer(
            self._weights, lambda ids: np.concatenate([table[id_ : id_ + 1] for id_ in ids])
        )

    def odds(self, question: str, passages: Sequence[Passage]) -> list[float]:
        """Return, for each passage, the log odds that its message answers the question."""
        texts = [self._vocabulary.tokenise(question, passage) for passage in passages]
        states = self._transformer([text.ids for text in texts], CORES)
        return [self._odds(*own) for own in zip(texts, states, strict=True)]

    def _odds(self, text: Tokens, state: Matrix) -> float:
        """Weigh every span of the message against the first token, which stands for "no answer"."""
        ends = state @ self._weights["span.weight"].T
        margin = np.logaddexp.reduce(ends[text.message_start : -1]) - ends[0]
        evidence = np.concatenate([margin, state[0]])
        return float(
            self._weights["verdict.weight"][0] @ evidence + self._weights["verdict.bias"][0]
        )


def can_read(question: str) -> bool:
    """Return whether a question is in English, or is too terse to be in anything else."""
    found = words(question)
    return mostly_latin(found) and detect_language(found) in (ENGLISH, UNKNOWN)


def pretrained_weights(files: ReaderFiles) -> dict[str, Matrix]:
    """Return the downloaded model's weights under our names, without its token table."""
    stored = safe_open(files.weights, "np")
    weights = from_bert(
        lambda name: stored.get_tensor(f"roberta.{name}"), range(LAYERS), _POSITIONS
    )
    return weights | {"span.weight": stored.get_tensor("qa_outputs.weight")}


def load_reader(folder: str) -> Reader:
    """Return the reader, which is downloaded on first use unless it is in `folder`."""
    with _loading:  # Questions that come together would each load a copy.
        return _reader_in(folder)


@cache
def _reader_in(folder: str) -> Reader:
    return Reader(reader_files(folder))


def _adapted(weights: dict[str, Matrix], fitted: Mapping[str, Matrix]) -> dict[str, Matrix]:
    """Add `NAME.up` times `NAME.down` to each matrix, and take the other tensors whole."""
    for name, tensor in fitted.items():
        layer, _, part = name.rpartition(".")
        if part == "up":
            down = fitted[f"{layer}.down"]
            weights[f"{layer}.weight"] += tensor.astype(np.float32) @ down.astype(np.float32)
        elif part != "down":
            weights[name] = tensor.astype(np.float32)
    return weights
