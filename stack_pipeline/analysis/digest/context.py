"""Finds the earlier message without which a reply makes no sense: its question or proposal."""

import math
from collections.abc import Iterator
from datetime import timedelta

from stack_pipeline.analysis.digest.logistic import Features, chance, log_odds, logit
from stack_pipeline.analysis.digest.threads import Thread, Turn

_RECENT, _NEAR = 8, 2  # messages
_NEEDED, _NEEDED_IF_NEAR, _NEAR_AND_VAGUE = 0.55, 0.25, 0.1
_ASKS, _ANSWERS = 0.4, 0.3
_SOON, _ALIKE = timedelta(hours=1), 0.3


def find_context(thread: Thread, reply: Turn, is_vague: bool) -> list[Turn]:
    """Return the earlier messages that it surely enough responds to and needs, the likeliest first.

    One that `is_vague` makes no sense alone, so it takes a nearby message on less evidence.
    """
    rows = dict(context_features(thread, reply))
    needs = dict(zip(rows, map(chance, log_odds("context", rows.values())), strict=True))

    def is_needed(turn: Turn) -> bool:
        is_near = turn.message.key == reply.placed.parent or reply.at - turn.at <= _NEAR
        least = (_NEAR_AND_VAGUE if is_vague else _NEEDED_IF_NEAR) if is_near else _NEEDED
        return needs[turn] >= least and _is_linked(reply, turn, is_vague)

    return sorted(filter(is_needed, needs), key=needs.__getitem__, reverse=True)


def _is_linked(reply: Turn, earlier: Turn, is_vague: bool) -> bool:
    """Return whether anything but their stack ties them, as a stack may mix subjects."""
    is_parent = earlier.message.key == reply.placed.parent
    is_soon = reply.message.created_at - earlier.message.created_at <= _SOON
    is_short = is_vague or reply.classified.chances["answer"] >= _ANSWERS
    return (
        (is_short and (is_parent or is_soon))
        or (is_parent and bool(reply.message.reply_to))
        or reply.shared_subject(earlier) > 0
        or reply.similarity(earlier) >= _ALIKE
    )


def context_features(thread: Thread, reply: Turn) -> Iterator[tuple[Turn, Features]]:
    """Yield each earlier message that it may respond to, with what the model is told of the two."""
    before = thread.turns[: reply.at]
    unit = [turn for turn in before if turn.placed.unit_id == reply.placed.unit_id]
    parent = [turn for turn in before if turn.message.key == reply.placed.parent]
    asked = [turn for turn in unit or before if turn.classified.chances["question"] > _ASKS]
    own = reply.classified.chances
    for turn in dict.fromkeys([*before[:1], *unit[:1], *parent, *asked[-2:], *before[-_RECENT:]]):
        features = {
            "is_parent": turn in parent,
            "opens_unit": turn in unit[:1],
            "distance": math.log(reply.at - turn.at),
            "question": logit(turn.classified.chances["question"]),
            "has_headline": turn.has_headline,
            "shared_terms": math.log1p(len(reply.content_stems & turn.content_stems)),
            "similarity": reply.similarity(turn),
            "reply_question": logit(own["question"]),
            "reply_announcement": logit(own["announcement"]),
            "reply_terms": math.log1p(len(reply.content_stems)),
        }
        yield turn, features
