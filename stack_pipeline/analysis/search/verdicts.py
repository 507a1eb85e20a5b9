"""Whether the likeliest message really answers a question, or the chat only asks it too.

The reader gives each of the best candidates its odds. Then two more of the linear models that
`python -m training.answers` fits are used: `final` ranks them again, and `found` gives the odds
that the first is a right answer.
"""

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
from stack_pipeline.core.records import Message

if TYPE_CHECKING:
    from stack_pipeline.models.reader import Reader

_READ = 8  # candidates
_SHOWN = 3
_LIKELY = 0.5  # in the reader's log odds
_SAME_BY_MEANING, _SAME_BY_WORDS = 0.6, 0.9  # for a question in the chat


@dataclass(frozen=True)
class Verdict:
    closest: Sequence[ScoredCandidate] = ()  # the likeliest answer first, if any is on the subject
    is_answered: bool = False  # by the first of them
    asked: ScoredCandidate | None = None  # the same question, if nobody answered it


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
    ranked = rank_again(read(query, scored, reader), models["final"]) if reader else list(scored)
    if current := [one for one in ranked if not is_outdated(one.message)]:
        odds = linear_score(lead_features(current), models["found"]) if reader else 0
        if odds > 0 or (not reader and _is_plain_answer(query, current)):
            return Verdict(current[:_SHOWN], is_answered=True)
    return Verdict(ranked[:_SHOWN], asked=_unanswered_question(scored, ranked[0]))


def read(
    query: Query, scored: Sequence[ScoredCandidate], reader: "Reader"
) -> list[ScoredCandidate]:
    """Return the best candidates, each with the reader's features too."""
    best = scored[:_READ]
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


def rank_again(candidates: Sequence[ScoredCandidate], weights: Weights) -> list[ScoredCandidate]:
    return best_first(replace(one, score=linear_score(one.features, weights)) for one in candidates)


def lead_features(ranked: Sequence[ScoredCandidate]) -> Features:
    """Return the first candidate's features, with the log of its share among its rivals."""
    total = np.logaddexp.reduce([one.score for one in ranked])
    return ranked[0].features | {"share": ranked[0].score - total}


def _later_than(one: ScoredCandidate, others: Sequence[ScoredCandidate]) -> list[bool]:
    return [other.message.created_at > one.message.created_at for other in others]


def _is_plain_answer(query: Query, ranked: Sequence[ScoredCandidate]) -> bool:
    """Return whether the first has no rival, and every word is in it or in its question."""
    lead, *others = ranked
    said = (lead.message.author, lead.message.content, lead.question and lead.question.content)
    return (
        all(query.has_words(" ".join(filter(None, said))))
        and not (lead.is_question or lead.features["lacks_form"])
        and all(one.score <= lead.score - NEARLY_AS_LIKELY for one in others if not one.is_question)
    )


def _unanswered_question(
    scored: Sequence[ScoredCandidate], lead: ScoredCandidate
) -> ScoredCandidate | None:
    """Return the same question in the chat, if nobody took it up and `lead` is no likely answer."""
    if not lead.is_question and lead.features.get("reading", 0) > _LIKELY:
        return None
    same = [one for one in scored if one.is_open and one.is_like(_SAME_BY_MEANING, _SAME_BY_WORDS)]
    return max(same, key=lambda one: one.features["near_words"], default=None)
