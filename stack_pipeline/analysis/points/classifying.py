"""Gives each message of a stack's day its chance of being each kind of point."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from stack_pipeline.analysis.points.features import FEATURES, in_english, place_features
from stack_pipeline.analysis.points.notes import Notes
from stack_pipeline.analysis.points.people import People
from stack_pipeline.core.errors import StacksError
from stack_pipeline.core.records import Encoding, Message
from stack_pipeline.models.encoder import LABELS, POINT_WIDTH, load_encoder
from stack_pipeline.text.parsing import Sentence

_NO_VECTOR = bytes(POINT_WIDTH)
# What a message's place in its stack can show, in a language that the encoder cannot read.
_WITHOUT_WORDS = ("question", "answer", "open", "useful", "notable", "essential")
_WEIGHT_OF_LABEL = {"useful": 0.25, "notable": 0.35, "essential": 0.4}


@dataclass(frozen=True, slots=True)
class Classified:
    message: Message
    sentences: Sequence[Sentence]
    encoding: Encoding  # empty unless it is in English
    chances: dict[str, float]  # of each of the encoder's labels

    @property
    def is_english(self) -> bool:
        return bool(self.encoding.point_vector)

    @property
    def weight(self) -> float:
        """How much a member who was away needs it, from 0 to 1."""
        return round(sum(own * self.chances[name] for name, own in _WEIGHT_OF_LABEL.items()), 3)

    @property
    def content_stems(self) -> set[str]:
        return {stem for sentence in self.sentences for stem in sentence.content_stems}


def classify(
    messages: Sequence[Message], encodings: Sequence[Encoding], people: People, notes: Notes
) -> list[Classified]:
    """Classify a day's messages of one stack. `notes` holds the days before, and is updated."""
    if load_encoder().feature_names != FEATURES:
        raise StacksError("the encoder was trained on other features; train it again")
    english = in_english(messages)
    encodings = [own if ok else Encoding() for own, ok in zip(encodings, english, strict=True)]
    vectors = _with_neighbours([own.point_vector or _NO_VECTOR for own in encodings], notes)
    rows = load_encoder().classify(vectors, place_features(messages, english, notes.history))
    return [
        Classified(*people.utterance(message), encoding, _by_label(row, ok))
        for message, encoding, row, ok in zip(
            messages, encodings, rows.tolist(), english, strict=True
        )
    ]


def _with_neighbours(vectors: Sequence[bytes], notes: Notes) -> NDArray[np.int8]:
    """For each message: its own vector, the one before, the one after and the stack's first."""
    before, after = [notes.last or _NO_VECTOR, *vectors[:-1]], [*vectors[1:], _NO_VECTOR]
    first = [notes.opening or _NO_VECTOR] * len(vectors)
    if not notes.history.count:
        first[1:], notes.opening = [vectors[0]] * (len(vectors) - 1), vectors[0]
    notes.last = vectors[-1]
    rows = map(b"".join, zip(vectors, before, after, first, strict=True))
    return np.frombuffer(b"".join(rows), np.int8).reshape(len(vectors), 4, POINT_WIDTH)


def _by_label(row: Sequence[float], is_english: bool) -> dict[str, float]:
    chances = dict(zip(LABELS, row, strict=True))
    return (
        chances
        if is_english
        else {name: chances[name] * (name in _WITHOUT_WORDS) for name in LABELS}
    )
