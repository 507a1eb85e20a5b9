"""Orders the messages of the best passages, now that their text and their stacks are at hand."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from stack_pipeline.analysis.search.index import Embed
from stack_pipeline.analysis.search.scoring import Match
from stack_pipeline.analysis.search.terms import QueryWord, stem_hashes, term_set
from stack_pipeline.core import ids
from stack_pipeline.core.records import Message

# From `python -m training.search CORPORA`, which reads zulip-dev only.
WEIGHTS = {
    "words": 7.7,
    "passage_words": 7.9,
    "passage_meaning": 6.6,
    "meaning": 2.2,
    "pairs": 2.4,
    "title": 1.1,
    "stack_words": 0.2,
    "opens_unit": 1.1,
    "opens_stack": 1.1,
}
# Set, not fitted: the corpus has no bots.
BOT_PENALTY = 1.0
LEAST_MEANING = 0.4  # for a message that has none of the query's words
_READ_CHARACTERS = 3000


@dataclass(frozen=True)
class Query:
    text: str
    words: Sequence[QueryWord]
    share_of: Mapping[int, float]  # of each term
    vector: NDArray[np.float32] | None  # of its words alone, as `Embedder.static_vectors` gives it

    @property
    def has_meaning(self) -> bool:
        """Whether a model could read its words."""
        return self.vector is not None and bool(self.vector.any())

    def coverage(self, text: str) -> float:
        """The share of the query that the text has, rare words counting most."""
        return sum(self.share_of[term] for term in self.share_of.keys() & term_set(text))

    def has_words(self, text: str) -> list[bool]:
        """For each word of the query, whether the text has it or one of its family."""
        held = term_set(text)
        return [word.family in held for word in self.words]


@dataclass(frozen=True)
class FoundMessage:
    match: Match
    message: Message
    stack_id: str
    title: str


@dataclass(frozen=True)
class Ranked(FoundMessage):
    features: Mapping[str, float]
    score: float

    @property
    def is_similar(self) -> bool:
        """Whether its own meaning fits, and it is not just next to a message that does."""
        return self.features["meaning"] >= LEAST_MEANING


def rank(query: Query, candidates: Sequence[FoundMessage], embed: Embed | None) -> list[Ranked]:
    """Best first, and the later first among equals."""
    texts = [_text_with_title(candidate.message) for candidate in candidates]
    meanings = np.zeros(len(texts), np.float32)
    if embed and query.vector is not None:
        meanings = embed(texts) @ query.vector
    stack_words: dict[str, float] = defaultdict(float)
    for candidate in candidates:
        stack_words[candidate.stack_id] += candidate.match.words**2
    titles = {title: query.coverage(title) for title in {each.title for each in candidates}}
    pairs = set(pairwise(stem_hashes(query.text)))
    ranked = []
    for candidate, text, meaning in zip(candidates, texts, meanings.tolist(), strict=True):
        match, message = candidate.match, candidate.message
        shared_pairs = (
            pairs.intersection(pairwise(stem_hashes(text))) if pairs and match.words else ()
        )
        features = {
            "words": match.words,
            "passage_words": match.passage_words,
            "passage_meaning": match.meaning,
            "meaning": meaning,
            "pairs": len(shared_pairs) / max(len(pairs), 1),
            "title": titles[candidate.title],
            "stack_words": stack_words[candidate.stack_id] ** 0.25,
            "opens_unit": float(match.opens_unit),
            "opens_stack": float(candidate.stack_id == ids.stack_id(message.key)),
        }
        score = sum(WEIGHTS[name] * value for name, value in features.items())
        score -= BOT_PENALTY * message.is_bot
        ranked.append(Ranked(match, message, candidate.stack_id, candidate.title, features, score))
    ranked.sort(key=lambda one: (one.score, one.message.created_at, one.message.key), reverse=True)
    return ranked


def _text_with_title(message: Message) -> str:
    return "\n".join(filter(None, (message.thread_title, message.content[:_READ_CHARACTERS])))
