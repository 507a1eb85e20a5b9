"""Which message answers a question, and whether any does.

Three linear models, which `python -m training.answers` fits, read the signals in turn: `shortlist`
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

from stack_pipeline.analysis.search.answer_signals import (
    Contender,
    Signals,
    cheap_signals,
    dear_signals,
)
from stack_pipeline.analysis.search.questions import is_about_decisions, wanted_by
from stack_pipeline.analysis.search.ranking import Query
from stack_pipeline.core.records import Message

if TYPE_CHECKING:
    from stack_pipeline.models.embedding import Embedder

Weights = Mapping[str, float]

WEIGHTS_FILE = "answers.json"
SHORTLIST = 12
_QUESTIONS_READ = 2
_ANSWERS_SHOWN = 3
_NEARLY_AS_LIKELY = 3.0  # in log odds, beside the best
# The rest are set, not fitted: the labelled chats are too short to hold such cases.
_BEARS_BY_MEANING, _BEARS_BY_WORDS = 0.35, 0.6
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
class Weighed(Contender):
    signals: Signals
    score: float  # in log odds, beside the question's other contenders
    odds: float  # above zero, it is taken as an answer

    @property
    def is_answer(self) -> bool:
        return self.odds > 0

    @property
    def bears_on_it(self) -> bool:
        """Whether it speaks of the question's subject, answer or not."""
        return self.is_answer or self.is_like(_BEARS_BY_MEANING, _BEARS_BY_WORDS)

    @property
    def is_the_same(self) -> bool:
        """Whether it is about just what the question is."""
        return self.is_like(_SAME_BY_MEANING, _SAME_BY_WORDS)

    def is_like(self, cosine: float, coverage: float) -> bool:
        return self.signals.get("cosine", 0) >= cosine or self.signals["coverage"] >= coverage


def weigh(
    query: Query,
    contenders: Sequence[Contender],
    embedder: "Embedder | None",
) -> list[Weighed]:
    """The shortlist, the likeliest answer first. Without a model that can read, words decide."""
    if not contenders:
        return []
    if query.vector is None or not query.vector.any():
        embedder = None
    models = _models()["meaning" if embedder else "words"]
    short, signals = shortlist(
        contenders, cheap_signals(query, contenders, embedder), models["shortlist"]
    )
    if embedder:
        dear = dear_signals(query, short, embedder)
        signals = [own | more for own, more in zip(signals, dear, strict=True)]
    weighed = [
        Weighed(
            one.ranked,
            one.parent,
            one.points,
            own,
            score=weighted(own, models["order"]) - _BOT_PENALTY * one.message.is_bot,
            odds=weighted(own, models["found"]),
        )
        for one, own in zip(short, signals, strict=True)
    ]
    is_on_the_present = bool(_ON_THE_PRESENT.search(query.text))
    weighed = _the_current_first(_answers_above_questions(weighed), is_on_the_present)
    if wanted_by(query.text).state and not is_about_decisions(query.text):
        return _the_last_word_first(weighed)
    return weighed


def shortlist(
    contenders: Sequence[Contender], signals: Sequence[Signals], weights: Weights
) -> tuple[list[Contender], list[Signals]]:
    """The likeliest answers, and the open questions that are most like the one asked."""
    scores = [weighted(own, weights) for own in signals]
    rows = sorted(range(len(scores)), key=lambda row: -scores[row])
    still_open = [row for row in rows[SHORTLIST:] if contenders[row].is_open]
    still_open.sort(key=lambda row: -signals[row]["near_words"])
    rows = [*rows[:SHORTLIST], *still_open[:_QUESTIONS_READ]]
    return [contenders[row] for row in rows], [
        signals[r] | {"shortlist": scores[r] - scores[rows[0]]} for r in rows
    ]


def weighted(signals: Signals, weights: Weights) -> float:
    return sum(
        weight * (1 if name == "bias" else signals[name]) for name, weight in weights.items()
    )


def likely(weighed: Sequence[Weighed]) -> list[Weighed]:
    """The best message that is no open question, and the next few if they are nearly as good."""
    stated = [one for one in weighed if not one.is_open]
    return [
        one
        for one in stated
        if one.score > stated[0].score - _NEARLY_AS_LIKELY
        and (one.bears_on_it or one.ranked.stack_id == stated[0].ranked.stack_id)
    ][:_ANSWERS_SHOWN]


def unanswered_question(weighed: Sequence[Weighed]) -> Weighed | None:
    """The same question in the chat, if nobody took it up and nothing else plainly answers it."""
    if any(one.is_answer and one.is_the_same and not one.is_question for one in likely(weighed)):
        return None
    for asked in sorted(weighed, key=lambda one: -one.signals["near_words"]):
        is_followed = any(
            one.is_answer
            and (one.signals["is_point"] or one.is_like(_BEARS_BY_MEANING, _BEARS_BY_WORDS))
            and one.ranked.stack_id == asked.ranked.stack_id
            and one.message.created_at > asked.message.created_at
            for one in weighed
        )
        is_closed = any(point.status != "current" for point in asked.points)
        is_left = asked.is_question and not is_closed and not is_followed
        if asked.is_the_same and (asked.is_open or is_left):
            return asked
    return None


def _answers_above_questions(weighed: Sequence[Weighed]) -> list[Weighed]:
    """A terse answer is like nothing, so it fits at least as well as its question does."""
    by_key = {one.message.key: one for one in weighed}
    lifted = []
    for one in weighed:
        asked = by_key.get(one.question.key) if one.question else None
        if asked and one.signals["settles"]:
            score, odds = max(one.score, asked.score), max(one.odds, asked.odds)
            one = replace(one, score=score + _ANSWER_BONUS * (score > one.score), odds=odds)
        lifted.append(one)
    return lifted


def _the_last_word_first(weighed: list[Weighed]) -> list[Weighed]:
    """An opening offer names the matter in full, so it fits better than the deal that ends it."""
    best = weighed[0]
    endings = [
        one
        for one in weighed
        if one.ranked.stack_id == best.ranked.stack_id
        and one.is_answer
        and one.signals["state_concludes"]
        and one.signals["coverage"]
    ]
    last = max([best, *endings], key=lambda one: one.message.created_at)
    return [replace(last, score=best.score), *(one for one in weighed if one is not last)]


def _the_current_first(weighed: Sequence[Weighed], is_on_the_present: bool) -> list[Weighed]:
    """Of messages that answer about as well, the one of two years ago is seldom wanted."""
    least = max(one.score for one in weighed) - _NEARLY_AS_LIKELY
    newest = max(one.message.created_at for one in weighed if one.score > least or one.is_the_same)
    penalty = _AGE_PENALTY_FOR_THE_PRESENT if is_on_the_present else _AGE_PENALTY

    def age(message: Message) -> float:
        return math.log2(1 + max((newest - message.created_at) / _AGE_UNIT, 0))

    aged = (replace(one, score=one.score - penalty * age(one.message)) for one in weighed)
    return sorted(aged, key=lambda one: (one.score, one.message.created_at), reverse=True)


@cache
def _models() -> Mapping[str, Mapping[str, Weights]]:
    models: dict[str, dict[str, Weights]] = json.loads(
        files(__package__).joinpath(WEIGHTS_FILE).read_bytes()
    )
    return models
