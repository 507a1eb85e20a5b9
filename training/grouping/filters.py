"""Learns the filters that keep a vector's subject and damp its tone."""

from collections import defaultdict
from collections.abc import Sequence
from random import Random

import numpy as np

from stack_pipeline.analysis.networks.signals import Floats
from stack_pipeline.analysis.networks.traits import TraitExtractor
from stack_pipeline.models.embedding import Embedder
from training.grouping.chats import Chat

_DIRECTIONS = 64
_SHRINKAGE = 1.0  # in mean variances
_TOPICS, _MESSAGES = 500, 20  # of each kind of chat, and of each topic


def vector_filters(chats: Sequence[Chat], embedder: Embedder) -> Floats:
    """The filter for word vectors, and the one for sentence vectors."""
    plain = TraitExtractor.untrained(embedder)
    texts = {kind: _topics(chats, kind) for kind in ("irc", "zulip", "team")}
    every = [topic for topics in texts.values() for topic in topics]
    words = [[plain.traits(text).vector for text in topic] for topic in every]
    sentences = [plain.sentence_vectors(topic) for topic in texts["team"]]
    return np.array([_filter(words), _filter(sentences)], np.float16).astype(np.float32)


def _topics(chats: Sequence[Chat], kind: str) -> list[list[str]]:
    topics = defaultdict(list)
    for chat in (chat for chat in chats if chat.kind == kind):
        for message in chat.messages:
            if message.key in chat.topic:
                topics[chat.topic[message.key]].append(message.content)
    large = [texts[:_MESSAGES] for texts in topics.values() if len(texts) > 3]
    return Random(0).sample(large, min(_TOPICS, len(large)))


def _filter(topics: Sequence[Sequence[Floats]]) -> Floats:
    """The mean vector, then the directions in which messages of one topic differ most, each as
    long as it takes to whiten them."""
    read = [own for topic in topics if len(own := np.array([v for v in topic if v.any()])) > 1]
    spread = np.concatenate([own - own.mean(axis=0) for own in read])
    variances, directions = np.linalg.eigh(spread.T @ spread)
    kept = (1 + variances / (_SHRINKAGE * variances.mean())) ** -0.5
    lengths = np.sqrt(1 - kept[-_DIRECTIONS:] / kept[-_DIRECTIONS - 1])
    return np.vstack(
        [np.concatenate(read).mean(axis=0), (directions[:, -_DIRECTIONS:] * lengths).T]
    )
