"""A stack's day as the encoder reads it: for each message, its kinds, weight and best sentence."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, compress

import numpy as np

from stack_pipeline.analysis.points.inputs import (
    FEATURES,
    in_english,
    place_features,
    sentence_texts,
)
from stack_pipeline.analysis.points.notes import Notes
from stack_pipeline.analysis.points.sentences import Names, Sentence, sentences
from stack_pipeline.core.records import Message
from stack_pipeline.models.encoder import WIDTH, Encoding, load_encoder

_UNREAD = Encoding(np.zeros(WIDTH, np.int8), [], {})
# What a message's place in its stack can show, in a language that the encoder cannot read.
_WITHOUT_WORDS = ("question", "answer", "open", "useful", "notable", "essential")
_WORTH = {"useful": 0.25, "notable": 0.35, "essential": 0.4}


@dataclass(frozen=True, slots=True)
class Reading:
    message: Message
    sentences: Sequence[Sentence]
    encoding: Encoding
    chances: dict[str, float]  # of each of the encoder's labels
    is_english: bool

    @property
    def weight(self) -> float:
        """How much a member who was away needs it, from 0 to 1."""
        return round(sum(worth * self.chances[label] for label, worth in _WORTH.items()), 3)

    @property
    def stems(self) -> set[str]:
        return {stem for sentence in self.sentences for stem in sentence.telling}


def encode(stacks: Sequence[Sequence[Message]]) -> list[list[Encoding | None]]:
    """For each message of each stack, or None if it is not in English."""
    encoder = load_encoder()
    texts = [[tuple(sentence_texts(message.content)) for message in own] for own in stacks]
    english = [in_english([" ".join(one) for one in own], encoder.vocabulary) for own in texts]
    found = iter(encoder.encode(list(compress(chain(*texts), chain(*english)))))
    return [[next(found) if ok else None for ok in own] for own in english]


def read(
    messages: Sequence[Message], encoded: Sequence[Encoding | None], names: Names, notes: Notes
) -> list[Reading]:
    """A reading of each of the day's messages. `notes` holds the days before, and is updated."""
    encoder = load_encoder()
    english = [encoding is not None for encoding in encoded]
    encodings = [encoding or _UNREAD for encoding in encoded]
    own = np.stack([encoding.vector for encoding in encodings])
    before = np.vstack([_vector(notes.last), own[:-1]])
    after = np.vstack([own[1:], _UNREAD.vector])
    opening = np.tile(_vector(notes.opening), (len(own), 1))
    if not notes.history.count:
        opening[1:], notes.opening = own[0], own[0].tobytes()
    notes.last = own[-1].tobytes()
    features = place_features(messages, english, notes.history)
    rows = encoder.chances(np.stack([own, before, after, opening], axis=1), features, FEATURES)
    return [
        Reading(message, sentences(message, names), encoding, _chances(row, ok), ok)
        for message, encoding, row, ok in zip(
            messages, encodings, rows.tolist(), english, strict=True
        )
    ]


def _vector(stored: bytes) -> np.ndarray:
    return np.frombuffer(stored, np.int8) if stored else _UNREAD.vector


def _chances(row: Sequence[float], is_english: bool) -> dict[str, float]:
    return {
        label: chance if is_english or label in _WITHOUT_WORDS else 0.0
        for label, chance in zip(load_encoder().labels, row, strict=True)
    }
