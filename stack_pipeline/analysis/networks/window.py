"""A stretch of one conversation, and how each of its new messages relates to all the others."""

from collections.abc import Sequence

import numpy as np

from stack_pipeline.analysis.networks.signals import Floats, Indexes
from stack_pipeline.analysis.networks.speakers import Speakers
from stack_pipeline.analysis.networks.traits import TraitExtractor, Traits, is_small_team
from stack_pipeline.core.records import Message

_LONGEST_GAP = 90 * 86400


class Window:
    """The messages from `start` on are new. Each relation has a row for each new message and a
    column for every message."""

    def __init__(self, messages: Sequence[Message], start: int, extractor: TraitExtractor) -> None:
        self.messages = messages
        self.start = start
        self.traits = traits = [extractor.traits(message.content) for message in messages]
        self.keys = np.array([message.key for message in messages])
        self.times = np.array([message.created_at.timestamp() for message in messages])
        self.people = people = Speakers(
            [m.author for m in messages], traits, extractor.embedder.common
        )
        self.pauses = pauses_around(self.times)
        self.index = np.arange(len(messages))
        self.distance = self.index[start:, None] - self.index
        self.gap = self.times[start:, None] - self.times

        self.same_author = people.author[start:, None] == people.author
        self.names = people.names[start:, people.author]
        self.named_by = people.names[:, people.author[start:]].T
        self.name_the_same = np.minimum(people.names[start:] @ people.names.T, 1)
        self.is_small_team = is_small_team(messages)
        self.meaning, self.sentences = vector_likeness(
            messages, start, extractor, self.is_small_team
        )
        self.shared, self.overlap, self.rare = word_overlap(traits, start)
        self.quotes = self._quotes()

    def _quotes(self) -> Floats:
        quotes = np.zeros(self.distance.shape, np.float32)
        for row, own in enumerate(self.traits[self.start :]):
            if own.quoted:
                quotes[row] = [own.quoted in message.content for message in self.messages]
        return quotes


def vector_likeness(
    messages: Sequence[Message], start: int, extractor: TraitExtractor, by_sentence: bool
) -> tuple[Floats, Floats]:
    """How alike the messages from `start` on are to all, by word vectors and by sentence vectors,
    or zeros for those. A message that says little is like no other."""
    traits = [extractor.traits(message.content) for message in messages]
    weights = np.array([[min(1, own.substance / 2)] for own in traits], np.float32)

    def alike(rows: Sequence[Floats]) -> Floats:
        vectors = distinct(np.array(rows)) * weights
        return vectors[start:] @ vectors.T

    by_words = alike([own.vector for own in traits])
    if not by_sentence:
        return by_words, np.zeros_like(by_words)
    return by_words, alike(extractor.sentence_vectors(message.content for message in messages))


def distinct(vectors: Floats) -> Floats:
    """Unit vectors without what they all have in common, such as a community's jargon."""
    known = vectors.any(axis=1, keepdims=True)
    return unit_rows((vectors - vectors.sum(axis=0) / np.float32(known.sum() + 20)) * known)


def unit_rows(vectors: Floats) -> Floats:
    """The same array, with each row scaled to a length of 1."""
    vectors /= np.sqrt(np.einsum("ij,ij->i", vectors, vectors) + 1e-9)[:, None]
    return vectors


def word_overlap(traits: Sequence[Traits], start: int) -> tuple[Floats, Floats, Floats]:
    """The weight of the words that two messages share, the same as a cosine, and that of the very
    rare ones. Words that are everywhere in these messages weigh less, in any language."""
    owner = np.repeat(np.arange(len(traits)), [len(own.terms) for own in traits])
    terms = np.concatenate([own.terms for own in traits])
    _, term, uses = np.unique(terms, return_inverse=True, return_counts=True)
    weights = np.concatenate([own.weights for own in traits])
    weights = weights * (1 - np.log(uses) / np.log(len(traits) + 20))[term]
    lengths = np.sqrt(np.bincount(owner, weights**2, len(traits)) + 0.1).astype(np.float32)
    wanted = np.zeros(len(uses), bool)
    wanted[term[owner >= start]] = True
    wanted &= uses > 1
    table = np.zeros((len(traits), wanted.sum()), np.float32)
    kept = wanted[term]
    table[owner[kept], (np.cumsum(wanted) - 1)[term[kept]]] = weights[kept]
    shared = table[start:] @ table.T
    table *= table * table
    return shared, shared / lengths[start:, None] / lengths, np.log1p(4 * table[start:] @ table.T)


def log_minutes(seconds: Floats) -> Floats:
    return np.log1p(np.minimum(np.abs(seconds), _LONGEST_GAP) / 60)


def pauses_around(times: Floats) -> Floats:
    """The pause before each message and after the last, with none at either end."""
    pauses = np.zeros(len(times) + 1)
    pauses[1:-1] = log_minutes(times[1:] - times[:-1])
    return pauses


def best_columns(priority: Floats, most: int) -> Indexes:
    """The columns with each row's highest priorities, the highest first."""
    if priority.shape[1] <= 4 * most:
        return np.argsort(-priority, axis=1, kind="stable")[:, :most]
    best = np.argpartition(-priority, most, axis=1)[:, :most]
    rows = np.arange(len(best))[:, None]
    return best[rows, np.argsort(-priority[rows, best], axis=1, kind="stable")]
