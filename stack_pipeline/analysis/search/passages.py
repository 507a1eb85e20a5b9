"""The vector of a passage or a query: what the transformer reads in it, plus its words' own.

The transformer is dear, so it reads a passage's first telling words only. The table of word
vectors costs nothing, and covers the rest.
"""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from stack_pipeline.core.records import Message
from stack_pipeline.text.cleaning import prose
from stack_pipeline.text.words import STOP_WORDS, words

if TYPE_CHECKING:
    from stack_pipeline.models.embedding import Embedder

Vectors = NDArray[np.float32]

MOST_TOKENS = 48  # of a passage, for the transformer
FEWEST_WORDS = 6  # A passage with fewer telling words is not worth its time.
_WORDS_A_TOKEN = 0.6
_SHARE_OF_WORDS = np.float32(0.75)
_MOST_WORDS = 150  # of a message
_READ_CHARACTERS = 1500
_MARKUP = re.compile(r"https?://\S+|@\w+(?: [A-Z]\w+)?(?: said:)?|[*_`#>\[\]()]")


def passage_vectors(passages: Sequence[Sequence[Message]], embedder: "Embedder") -> Vectors:
    """A unit row for each, or zeros where the model can read nothing."""
    read = embedder.encode([_gist(passage) for passage in passages], MOST_TOKENS)
    by_words = np.zeros_like(read)
    for row, passage in enumerate(passages):
        texts = (passage[0].thread_title or "", *(message.content for message in passage))
        found = (w for text in filter(embedder.can_read, texts) for w in words(text)[:_MOST_WORDS])
        by_words[row] = embedder.embed_words(list(dict.fromkeys(found)))
    return _mixed(read, by_words)


def query_vector(query: str, embedder: "Embedder") -> Vectors:
    return np.asarray(_mixed(embedder.encode([query]), embedder.embed([query]))[0])


def plain_words(content: str) -> list[str]:
    """What the author wrote, without code, quotations, links, mentions and markup."""
    return _MARKUP.sub(" ", prose(content[: 2 * _READ_CHARACTERS])[:_READ_CHARACTERS]).split()


def _gist(passage: Sequence[Message]) -> str:
    """The first telling words of the title and of each person's message, none of them twice."""
    seen = set(STOP_WORDS)
    parts = []
    for text in (passage[0].thread_title or "", *(m.content for m in passage if not m.is_bot)):
        own = {word.lower().strip(".,!?"): word for word in plain_words(text)}
        parts.append([word for bare, word in own.items() if bare not in seen])
        seen.update(own)
    # Scripts without spaces have few words by this count, but long ones.
    if sum(1 if word.isascii() else 1 + len(word) // 4 for p in parts for word in p) < FEWEST_WORDS:
        return ""
    parts = [part for part in parts if len(part) > 2 or not "".join(part).isascii()]
    share = room = int(MOST_TOKENS * _WORDS_A_TOKEN)
    while sum(min(len(part), share) for part in parts) > room:
        share -= 1
    return " ".join(word for part in parts for word in part[:share])


def _mixed(read: Vectors, by_words: Vectors) -> Vectors:
    sums = read + _SHARE_OF_WORDS * by_words
    return np.asarray(sums / np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-9))
