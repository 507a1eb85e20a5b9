"""Which messages are the likeliest to answer a question.

Two linear models, which `python -m training.answers` fits, read the features in turn: `shortlist`
picks the few messages that the transformer compares with the question, and `order` ranks those.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING

from stack_pipeline.analysis.search.answer_features import (
    Candidate,
    Features,
    lexical_features,
    transformer_features,
)
from stack_pipeline.analysis.search.ranking import Query
from stack_pipeline.analysis.search.timeliness import age_penalty

if TYPE_CHECKING:
    from stack_pipeline.models.embedder import Embedder

Weights = Mapping[str, float]

WEIGHTS_FILE = "answers.json"
SHORTLIST = 12
_QUESTIONS_READ = 2
NEARLY_AS_LIKELY = 3.0  # in log odds, beside the best
# The rest are set, not fitted: the labelled chats are too short to hold such cases.
_ON_SUBJECT_BY_MEANING, _ON_SUBJECT_BY_WORDS = 0.35, 0.6
_ON_SUBJECT_BY_WORDS_ALONE = 0.3
_SAME_BY_MEANING, _SAME_BY_WORDS = 0.55, 0.7
_LIKELY_READING = 0.75
_BOT_PENALTY = 1.0
_ANSWER_BONUS = 0.1


@dataclass(frozen=True)
class ScoredCandidate(Candidate):
    features: Features
    score: float  # in log odds, beside the question's other candidates

    @property
    def is_on_subject(self) -> bool:
        """Whether it speaks of the question's subject, answer or not."""
        if "cosine" not in self.features:
            return self.features["coverage"] >= _ON_SUBJECT_BY_WORDS_ALONE
        in_context = self.features["cosine_in_context"] >= _ON_SUBJECT_BY_MEANING
        return in_context or self.is_like(_ON_SUBJECT_BY_MEANING, _ON_SUBJECT_BY_WORDS)

    @property
    def reading(self) -> float:
        """The reader's log odds that it answers the question. They are even if it is unread."""
        return self.features.get("reading", 0)

    @property
    def reads_as_answer(self) -> bool:
        return self.reading > _LIKELY_READING

    def is_like(self, cosine: float, coverage: float) -> bool:
        return self.features.get("cosine", 0) >= cosine or self.features["coverage"] >= coverage


def score_candidates(
    query: Query, candidates: Sequence[Candidate], embedder: "Embedder | None"
) -> list[ScoredCandidate]:
    """The shortlist, the likeliest answer first. Without a model that can read, words decide."""
    if not candidates:
        return []
    embedder = embedder if query.has_meaning else None
    models = load_models()["meaning" if embedder else "words"]
    features = lexical_features(query, candidates, embedder)
    return order(
        query,
        *shortlist(query, candidates, features, models["shortlist"], embedder),
        models["order"],
    )


def shortlist(
    query: Query,
    candidates: Sequence[Candidate],
    features: Sequence[Features],
    weights: Weights,
    embedder: "Embedder | None",
) -> tuple[list[Candidate], list[Features]]:
    """The likeliest answers and the likest open questions, with the transformer's features too."""
    scores = [linear_score(own, weights) for own in features]
    rows = sorted(range(len(scores)), key=lambda row: -scores[row])
    still_open = [row for row in rows[SHORTLIST:] if candidates[row].is_open]
    still_open.sort(key=lambda row: -features[row]["near_words"])
    rows = [*rows[:SHORTLIST], *still_open[:_QUESTIONS_READ]]
    short = [candidates[row] for row in rows]
    cosines = transformer_features(query, short, embedder) if embedder else [{}] * len(short)
    return short, [
        features[row] | more | {"shortlist": scores[row] - scores[rows[0]]}
        for row, more in zip(rows, cosines, strict=True)
    ]


def order(
    query: Query, short: Sequence[Candidate], features: Sequence[Features], weights: Weights
) -> list[ScoredCandidate]:
    """The shortlist with its scores, the best first."""
    scored = [
        ScoredCandidate(
            one.ranked,
            one.parent,
            one.points,
            own,
            linear_score(own, weights) - _BOT_PENALTY * one.message.is_bot,
        )
        for one, own in zip(short, features, strict=True)
    ]
    return best_first(_penalise_age(query, _lift_answers_to_their_questions(scored)))


def best_first(scored: Iterable[ScoredCandidate]) -> list[ScoredCandidate]:
    return sorted(scored, key=lambda one: (one.score, one.message.created_at), reverse=True)


def linear_score(features: Features, weights: Weights) -> float:
    return sum(
        weight * (1 if name == "bias" else features[name]) for name, weight in weights.items()
    )


@cache
def load_models() -> Mapping[str, Mapping[str, Weights]]:
    """Return the weights of each linear model, by what it has to go on and then by its name."""
    models: dict[str, dict[str, Weights]] = json.loads(
        files(__package__).joinpath(WEIGHTS_FILE).read_bytes()
    )
    return models


def _lift_answers_to_their_questions(scored: Sequence[ScoredCandidate]) -> list[ScoredCandidate]:
    """Give each answer at least its question's score, as a short answer matches no query."""
    by_key = {one.message.key: one for one in scored}
    lifted = []
    for one in scored:
        asked = by_key.get(one.question.key) if one.question else None
        if asked and one.features["settles"] and asked.score > one.score:
            one = replace(one, score=asked.score + _ANSWER_BONUS)
        lifted.append(one)
    return lifted


def _penalise_age(query: Query, scored: Sequence[ScoredCandidate]) -> list[ScoredCandidate]:
    """Take a penalty from each score for being older than others that score as well."""
    least = max(one.score for one in scored) - NEARLY_AS_LIKELY
    newest = max(
        one.message.created_at
        for one in scored
        if one.score > least or one.is_like(_SAME_BY_MEANING, _SAME_BY_WORDS)
    )
    return [
        replace(one, score=one.score - age_penalty(query.text, newest - one.message.created_at))
        for one in scored
    ]
