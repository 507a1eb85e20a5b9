"""Which message answers a question, and whether any does.

Three linear models, which `python -m training.answers` fits, read the features in turn: `shortlist`
picks the few messages that the transformer reads, `order` ranks those, and `found` gives the odds
that the first of them is an answer at all.
"""

import json
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING

from stack_pipeline.analysis.search.answer_features import (
    Candidate,
    Features,
    lexical_features,
    transformer_features,
)
from stack_pipeline.analysis.search.questions import answer_type, is_about_decisions
from stack_pipeline.analysis.search.ranking import Query
from stack_pipeline.core.records import Message

if TYPE_CHECKING:
    from stack_pipeline.models.embedder import Embedder

Weights = Mapping[str, float]

WEIGHTS_FILE = "answers.json"
SHORTLIST = 12
_QUESTIONS_READ = 2
_ANSWERS_SHOWN = 3
_NEARLY_AS_LIKELY = 3.0  # in log odds, beside the best
# The rest are set, not fitted: the labelled chats are too short to hold such cases.
_ON_SUBJECT_BY_MEANING, _ON_SUBJECT_BY_WORDS = 0.35, 0.6
_SAME_BY_MEANING, _SAME_BY_WORDS = 0.55, 0.7
_AGE_PENALTY = 0.3  # for each doubling of the time by which it is older than a close rival
_AGE_PENALTY_FOR_THE_PRESENT = 2.0
_AGE_UNIT = timedelta(days=60)
_BOT_PENALTY = 1.0
_ANSWER_BONUS = 0.1
_ON_THE_PRESENT = re.compile(
    r"\b(?:when(?:'s| is| are| do| does| will)|next|now|current\w*|latest|still|upcoming)\b", re.I
)


@dataclass(frozen=True)
class ScoredCandidate(Candidate):
    features: Features
    score: float  # in log odds, beside the question's other candidates
    odds: float  # above zero, it is taken as an answer

    @property
    def is_answer(self) -> bool:
        return self.odds > 0

    @property
    def is_on_subject(self) -> bool:
        """Whether it speaks of the question's subject, answer or not."""
        return self.is_answer or self.is_like(_ON_SUBJECT_BY_MEANING, _ON_SUBJECT_BY_WORDS)

    @property
    def is_same_question(self) -> bool:
        """Whether it is about just what the question is."""
        return self.is_like(_SAME_BY_MEANING, _SAME_BY_WORDS)

    def is_like(self, cosine: float, coverage: float) -> bool:
        return self.features.get("cosine", 0) >= cosine or self.features["coverage"] >= coverage


def score_candidates(
    query: Query,
    candidates: Sequence[Candidate],
    embedder: "Embedder | None",
) -> list[ScoredCandidate]:
    """The shortlist, the likeliest answer first. Without a model that can read, words decide."""
    if not candidates:
        return []
    if query.vector is None or not query.vector.any():
        embedder = None
    models = _models()["meaning" if embedder else "words"]
    short, features = shortlist(
        candidates, lexical_features(query, candidates, embedder), models["shortlist"]
    )
    if embedder:
        cosines = transformer_features(query, short, embedder)
        features = [own | more for own, more in zip(features, cosines, strict=True)]
    scored = [
        ScoredCandidate(
            one.ranked,
            one.parent,
            one.points,
            own,
            score=linear_score(own, models["order"]) - _BOT_PENALTY * one.message.is_bot,
            odds=linear_score(own, models["found"]),
        )
        for one, own in zip(short, features, strict=True)
    ]
    is_on_the_present = bool(_ON_THE_PRESENT.search(query.text))
    scored = _penalise_age(_lift_answers_to_their_questions(scored), is_on_the_present)
    if answer_type(query.text).state and not is_about_decisions(query.text):
        return _latest_conclusion_first(scored)
    return scored


def shortlist(
    candidates: Sequence[Candidate], features: Sequence[Features], weights: Weights
) -> tuple[list[Candidate], list[Features]]:
    """The likeliest answers, and the open questions that are most like the one asked."""
    scores = [linear_score(own, weights) for own in features]
    rows = sorted(range(len(scores)), key=lambda row: -scores[row])
    still_open = [row for row in rows[SHORTLIST:] if candidates[row].is_open]
    still_open.sort(key=lambda row: -features[row]["near_words"])
    rows = [*rows[:SHORTLIST], *still_open[:_QUESTIONS_READ]]
    return [candidates[row] for row in rows], [
        features[r] | {"shortlist": scores[r] - scores[rows[0]]} for r in rows
    ]


def linear_score(features: Features, weights: Weights) -> float:
    return sum(
        weight * (1 if name == "bias" else features[name]) for name, weight in weights.items()
    )


def likely_answers(scored: Sequence[ScoredCandidate]) -> list[ScoredCandidate]:
    """The best message that is no open question, and the next few if they are nearly as good."""
    stated = [one for one in scored if not one.is_open]
    return [
        one
        for one in stated
        if one.score > stated[0].score - _NEARLY_AS_LIKELY
        and (one.is_on_subject or one.ranked.stack_id == stated[0].ranked.stack_id)
    ][:_ANSWERS_SHOWN]


def unanswered_question(scored: Sequence[ScoredCandidate]) -> ScoredCandidate | None:
    """The same question in the chat, if nobody took it up and nothing else plainly answers it."""
    if any(
        one.is_answer and one.is_same_question and not one.is_question
        for one in likely_answers(scored)
    ):
        return None
    for asked in sorted(scored, key=lambda one: -one.features["near_words"]):
        is_followed = any(
            one.is_answer
            and (
                one.features["is_point"]
                or one.is_like(_ON_SUBJECT_BY_MEANING, _ON_SUBJECT_BY_WORDS)
            )
            and one.ranked.stack_id == asked.ranked.stack_id
            and one.message.created_at > asked.message.created_at
            for one in scored
        )
        is_closed = any(point.status != "current" for point in asked.points)
        is_left = asked.is_question and not is_closed and not is_followed
        if asked.is_same_question and (asked.is_open or is_left):
            return asked
    return None


def _lift_answers_to_their_questions(scored: Sequence[ScoredCandidate]) -> list[ScoredCandidate]:
    """Give each answer at least its question's score, as a short answer matches no query."""
    by_key = {one.message.key: one for one in scored}
    lifted = []
    for one in scored:
        asked = by_key.get(one.question.key) if one.question else None
        if asked and one.features["settles"]:
            score, odds = max(one.score, asked.score), max(one.odds, asked.odds)
            one = replace(one, score=score + _ANSWER_BONUS * (score > one.score), odds=odds)
        lifted.append(one)
    return lifted


def _latest_conclusion_first(scored: list[ScoredCandidate]) -> list[ScoredCandidate]:
    """Move the last decision or outcome of the best candidate's stack to the front.

    An opening offer names the matter in full, so it scores higher than the deal that ends it.
    """
    best = scored[0]
    endings = [
        one
        for one in scored
        if one.ranked.stack_id == best.ranked.stack_id
        and one.is_answer
        and one.features["state_concludes"]
        and one.features["coverage"]
    ]
    last = max([best, *endings], key=lambda one: one.message.created_at)
    return [replace(last, score=best.score), *(one for one in scored if one is not last)]


def _penalise_age(
    scored: Sequence[ScoredCandidate], is_on_the_present: bool
) -> list[ScoredCandidate]:
    """The candidates by score, less a penalty for being older than others that score as well."""
    least = max(one.score for one in scored) - _NEARLY_AS_LIKELY
    newest = max(
        one.message.created_at for one in scored if one.score > least or one.is_same_question
    )
    penalty = _AGE_PENALTY_FOR_THE_PRESENT if is_on_the_present else _AGE_PENALTY

    def age(message: Message) -> float:
        return math.log2(1 + max((newest - message.created_at) / _AGE_UNIT, 0))

    aged = (replace(one, score=one.score - penalty * age(one.message)) for one in scored)
    return sorted(aged, key=lambda one: (one.score, one.message.created_at), reverse=True)


@cache
def _models() -> Mapping[str, Mapping[str, Weights]]:
    models: dict[str, dict[str, Weights]] = json.loads(
        files(__package__).joinpath(WEIGHTS_FILE).read_bytes()
    )
    return models
