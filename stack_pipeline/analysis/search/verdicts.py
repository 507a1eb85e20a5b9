"""Whether the likeliest message really answers a question, or the chat only asks it too.

The reader gives each of the best candidates its odds. Then two more of the linear models that
`python -m training.answers` fits are used: `final` ranks them again, and `found` gives the odds
that the first is a right answer.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from stack_pipeline.analysis.search.answer_features import Features
from stack_pipeline.analysis.search.answers import (
    NEARLY_AS_LIKELY,
    ScoredCandidate,
    Weights,
    best_first,
    linear_score,
    load_models,
)
from stack_pipeline.analysis.search.passages import passage_of
from stack_pipeline.analysis.search.ranking import Query
from stack_pipeline.analysis.search.updates import endings, latest_first
from stack_pipeline.core.records import Message

if TYPE_CHECKING:
    from stack_pipeline.models.reader import Reader

_READ = 8  # candidates
_SHOWN = 3
_LEAST_READING = -1.0  # of what is quoted beside an answer
_SAME_BY_MEANING, _SAME_BY_WORDS = 0.6, 0.9  # for a question in the chat
_OWN_BY_MEANING, _OWN_BY_WORDS = 0.45, 0.5  # for an answer that names the subject itself


@dataclass(frozen=True)
class Verdict:
    closest: Sequence[ScoredCandidate] = ()  # the likeliest answer first, if any is on the subject
    is_answered: bool = False  # by the first of them
    asked: ScoredCandidate | None = None  # the same question, if nobody answered it

    @property
    def reading(self) -> float:
        """The reader's odds for the first of them, which are nil if there is none."""
        return self.closest[0].reading if self.closest else -math.inf


def judge(
    query: Query,
    scored: Sequence[ScoredCandidate],
    reader: "Reader | None",
    is_outdated: Callable[[Message], bool],
) -> Verdict:
    """Return the verdict on the candidates, which come best first. An outdated one is no answer."""
    if not any(one.is_on_subject for one in scored):
        return Verdict()
    models = load_models()["reader"]
    if reader:
        ranked = rank_again(query, read(query, scored, reader), models["final"])
    else:
        ranked = latest_first(query.text, scored)
    if asked := _unanswered_question(scored, ranked[0]):
        return Verdict(ranked[:_SHOWN], asked=asked)
    current = [one for one in ranked if not is_outdated(one.message)]
    # Without the reader nothing is sure: a message with all the words is wrong one time in three.
    if reader and current and linear_score(lead_features(current), models["found"]) > 0:
        return Verdict([current[0], *_rivals(current)][:_SHOWN], is_answered=True)
    return Verdict(ranked[:_SHOWN])


def read(
    query: Query, scored: Sequence[ScoredCandidate], reader: "Reader"
) -> list[ScoredCandidate]:
    """Return the best candidates, each with the reader's features too."""
    late = endings(query.text, scored)
    best = [one for place, one in enumerate(scored) if place < _READ or one in late]
    odds = np.array(reader.odds(query.text, [passage_of(one, query) for one in best]))
    chances = 1 / (1 + np.exp(-odds))
    return [
        replace(
            one,
            features=one.features
            | {"order": one.score - best[0].score, "reading": own}
            | {"later_chance": chances[_later_than(one, best)].max(initial=0)},
        )
        for one, own in zip(best, odds, strict=True)
    ]


def rank_again(
    query: Query, candidates: Sequence[ScoredCandidate], weights: Weights
) -> list[ScoredCandidate]:
    """Return the candidates by their final scores, but an update before what it overtakes."""
    scored = (replace(one, score=linear_score(one.features, weights)) for one in candidates)
    return latest_first(query.text, best_first(scored))


def lead_features(ranked: Sequence[ScoredCandidate]) -> Features:
    """Return the first candidate's features, with the log of its share among its rivals."""
    total = np.logaddexp.reduce([one.score for one in ranked])
    return ranked[0].features | {"share": ranked[0].score - total}


def _later_than(one: ScoredCandidate, others: Sequence[ScoredCandidate]) -> list[bool]:
    return [other.message.created_at > one.message.created_at for other in others]


def _rivals(ranked: Sequence[ScoredCandidate]) -> list[ScoredCandidate]:
    """Return those after the first that may be the answer in its stead."""
    least = ranked[0].score - NEARLY_AS_LIKELY
    return [one for one in ranked[1:] if one.score > least and one.reading > _LEAST_READING]


def _unanswered_question(
    scored: Sequence[ScoredCandidate], lead: ScoredCandidate
) -> ScoredCandidate | None:
    """Return the same question in the chat, if nobody took it up and `lead` is no likely answer."""
    is_likely = lead.reads_as_answer or "reading" not in lead.features
    if is_likely and not lead.is_question and lead.is_like(_OWN_BY_MEANING, _OWN_BY_WORDS):
        return None
    same = [one for one in scored if one.is_open and one.is_like(_SAME_BY_MEANING, _SAME_BY_WORDS)]
    return max(same, key=lambda one: one.features["near_words"], default=None)
