"""A stretch of one conversation, and how each of its new messages relates to all the others."""

from collections.abc import Sequence

import numpy as np

from stack_pipeline.analysis.networks.features import Floats, Indexes
from stack_pipeline.analysis.networks.speakers import Speakers
from stack_pipeline.analysis.networks.text_features import TERMS, FeatureExtractor, TextFeatures
from stack_pipeline.core.records import Message

_LONGEST_GAP = 90 * 86400


class Window:
    """The messages from `start` on are new. Each relation has a row for each new message and a
    column for every message."""

    def __init__(
        self, messages: Sequence[Message], start: int, extractor: FeatureExtractor
    ) -> None:
        self.messages = messages
        self.start = start
        self.texts = texts = extractor.of_messages(messages)
        self.keys = np.array([message.key for message in messages])
        self.times = np.array([message.created_at.timestamp() for message in messages])
        self.people = people = Speakers([m.author for m in messages], texts, extractor.common_words)
        self.pauses = pauses_around(self.times)
        self.index = np.arange(len(messages))
        self.distance = self.index[start:, None] - self.index
        self.gap = self.times[start:, None] - self.times

        self.same_author = people.author[start:, None] == people.author
        self.names = people.names[start:, people.author]
        self.named_by = people.names[:, people.author[start:]].T
        self.name_the_same = np.minimum(people.names[start:] @ people.names.T, 1)
        self.meaning = vector_similarity(texts, start)
        self.shared, self.overlap, self.rare = word_overlap(texts, start)
        self.quotes = self._quotes()

    def _quotes(self) -> Floats:
        quotes = np.zeros(self.distance.shape, np.float32)
        for row, own in enumerate(self.texts[self.start :]):
            if own.quoted:
                quotes[row] = [own.quoted in message.content for message in self.messages]
        return quotes


def vector_similarity(texts: Sequence[TextFeatures], start: int) -> Floats:
    """The cosines of the texts from `start` on with all. They are scaled down for short texts."""
    weights = np.array([own.term_weight for own in texts], np.float32).clip(max=2) / 2
    vectors = centred(np.concatenate([own.vector for own in texts]).reshape(len(texts), -1))
    vectors *= weights[:, None]
    return vectors[start:] @ vectors.T


def centred(vectors: Floats) -> Floats:
    """Unit vectors without what they all have in common, such as a community's jargon."""
    known = vectors.any(axis=1)
    result = vectors - vectors.sum(axis=0) / np.float32(known.sum() + 20)
    result[~known] = 0
    return unit_rows(result)


def unit_rows(vectors: Floats) -> Floats:
    """The same array, with each row scaled to a length of 1."""
    vectors /= np.sqrt(np.einsum("ij,ij->i", vectors, vectors) + 1e-9)[:, None]
    return vectors


def word_overlap(texts: Sequence[TextFeatures], start: int) -> tuple[Floats, Floats, Floats]:
    """The weight of the words that two messages share, the same as a cosine, and that of the very
    rare ones. Words that are everywhere in these messages weigh less, in any language."""
    owner = np.repeat(np.arange(len(texts)), [len(own.terms) for own in texts])
    terms = np.concatenate([own.terms for own in texts])
    term, uses = count_terms(terms)
    weights = np.concatenate([own.weights for own in texts])
    weights = weights * (1 - np.log(uses[term]) / np.log(len(texts) + 20))
    lengths = np.sqrt(np.bincount(owner, weights**2, len(texts)) + 0.1).astype(np.float32)
    wanted = np.zeros(len(uses), bool)
    wanted[term[owner >= start]] = True
    wanted &= uses > 1
    table = np.zeros((len(texts), wanted.sum()), np.float32)
    kept = wanted[term]
    table[owner[kept], (np.cumsum(wanted) - 1)[term[kept]]] = weights[kept]
    shared = table[start:] @ table.T
    table *= table * table
    return shared, shared / lengths[start:, None] / lengths, np.log1p(4 * table[start:] @ table.T)


def count_terms(terms: Indexes) -> tuple[Indexes, Indexes]:
    """For each of these terms a small number that its equals share, and each number's count.

    Unlike `np.unique` it does not sort, and some numbers go unused.
    """
    place = np.empty(TERMS, np.int32)
    place[terms] = np.arange(len(terms), dtype=np.int32)
    numbers = place[terms]
    return numbers, np.bincount(numbers)


def equal_pairs(few: Indexes, many: Indexes) -> tuple[Indexes, Indexes]:
    """The positions in `few` and in `many` of every pair of equal numbers, which must be small.

    A sparse matrix would do, but importing scipy takes longer than placing a day's units.
    """
    counts = np.bincount(few, minlength=many.max(initial=0) + 1)
    matched = np.flatnonzero(counts[many])
    partners = counts[many[matched]]
    # In `few` sorted, each one's partners are a range that ends where its number does.
    offsets = np.repeat(np.cumsum(counts)[many[matched]] - np.cumsum(partners), partners)
    in_order = np.argsort(few, kind="stable")
    return in_order[offsets + np.arange(len(offsets))], np.repeat(matched, partners)


def log_minutes(seconds: Floats) -> Floats:
    """Gaps in time, on the scale that the networks read."""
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
