"""Puts the latest word on a matter before the messages that it overtakes.

Only figures and the ends of stories give way so. Of other likely answers, the latest is right less
often than the best.
"""

from collections.abc import Sequence
from dataclasses import replace

from stack_pipeline.analysis.search.answers import NEARLY_AS_LIKELY, ScoredCandidate, best_first
from stack_pipeline.analysis.search.questions import answer_type, is_about_decisions

_OVERTAKEN = 2.0  # the log odds by which a message falls behind its update
_LEAST_WEIGHT = 0.5  # of a decision or outcome that can end a story


def latest_first(question: str, ranked: Sequence[ScoredCandidate]) -> list[ScoredCandidate]:
    """Return the candidates, with the last update of the first one in its place."""
    series = [ranked[0], *_figures(question, ranked), *endings(question, ranked)]
    latest = max(series, key=lambda one: one.message.created_at)
    if latest is ranked[0]:
        return list(ranked)
    top = ranked[0].score
    others = (
        replace(one, score=min(one.score, top - _OVERTAKEN)) if one in series else one
        for one in ranked
        if one is not latest
    )
    return [replace(latest, score=top), *best_first(others)]


def endings(question: str, ranked: Sequence[ScoredCandidate]) -> list[ScoredCandidate]:
    """Return the decisions and outcomes in the first one's story, if its state is asked for.

    An opening offer names the matter in full, so it scores higher than the deal that ends it.
    """
    if not answer_type(question).state or is_about_decisions(question):
        return []
    stack_id, thread = ranked[0].ranked.stack_id, ranked[0].message.thread_id
    return [
        one
        for one in ranked
        if one.concludes
        and one.features["weight"] >= _LEAST_WEIGHT
        and one.ranked.stack_id == stack_id
        and (one.features["coverage"] or (thread and one.message.thread_id == thread))
    ]


def _figures(question: str, ranked: Sequence[ScoredCandidate]) -> list[ScoredCandidate]:
    """Return the likely answers to a question that asks for a number, a price or a time."""
    if not answer_type(question).is_figure:
        return []
    return [
        one
        for one in ranked
        if one.reads_as_answer
        and one.score > ranked[0].score - NEARLY_AS_LIKELY
        and not (one.features["lacks_form"] or one.is_question)
    ]
