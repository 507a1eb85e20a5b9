"""Learns the filter that keeps a vector's subject and damps its tone."""

from collections import defaultdict
from collections.abc import Sequence
from random import Random

import numpy as np

from benchmarks.encoding import MemoryEncodings
from stack_pipeline.analysis.networks.features import Floats
from stack_pipeline.models.encoder import unpack_vector
from training.grouping.chats import Chat

_DIRECTIONS = 64
_SHRINKAGE = 1.0  # in mean variances
_TOPICS, _MESSAGES = 300, 20  # of each kind of chat, and of each topic


def vector_filter(chats: Sequence[Chat], encodings: MemoryEncodings) -> Floats:
    """The filter for the sentence vectors that `encodings` gives, in the precision of its file."""
    topics = [topic for kind in ("irc", "zulip", "team") for topic in _topics(chats, kind)]
    packed = ([own.sentence_vector for own in encodings.of_texts(topic)] for topic in topics)
    vectors = [[unpack_vector(vector) for vector in topic if vector] for topic in packed]
    return _filter(vectors).astype(np.float16).astype(np.float32)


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
    read = [own for topic in topics if len(own := np.array(topic)) > 1]
    spread = np.concatenate([own - own.mean(axis=0) for own in read])
    variances, directions = np.linalg.eigh(spread.T @ spread)
    kept = (1 + variances / (_SHRINKAGE * variances.mean())) ** -0.5
    lengths = np.sqrt(1 - kept[-_DIRECTIONS:] / kept[-_DIRECTIONS - 1])
    return np.vstack(
        [np.concatenate(read).mean(axis=0), (directions[:, -_DIRECTIONS:] * lengths).T]
    )
