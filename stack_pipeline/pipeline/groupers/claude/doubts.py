"""Which of the local engine's decisions Claude is asked about, and how a reason records it."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from stack_pipeline.core.settings.claude import ClaudeSettings
from stack_pipeline.llm.outcomes import Failure
from stack_pipeline.llm.quoting import plain_line

REVIEWED_CONFIDENCE = 0.9
BLOCK = 100  # messages
_REASON_CHARACTERS = 120


class Doubt(NamedTuple):
    confidence: float
    at: int  # what the caller knows the decision by
    earlier_messages: int  # of that day


def to_review(doubts: Iterable[Doubt], most: int, settings: ClaudeSettings) -> list[Doubt]:
    """The least sure decisions in each hundred messages, in order.

    That bounds the cost however unsure the local engine is, and later messages cannot change
    the choice in an earlier hundred.
    """
    chosen: list[Doubt] = []
    taken: Counter[int] = Counter()
    for doubt in sorted(doubts):
        block = doubt.earlier_messages // BLOCK
        is_unsure = doubt.confidence < settings.unsure_below
        if settings.review == "all" or (is_unsure and taken[block] < most):
            taken[block] += 1
            chosen.append(doubt)
    return sorted(chosen, key=lambda doubt: doubt.at)


def changed(verdict: str, why: str) -> str:
    why = plain_line(why, _REASON_CHARACTERS)
    return f"Claude: {verdict}" + (f" ({why})" if why else "")


def upheld(reason: str) -> str:
    return f"{reason}; Claude left it so"


def disputed(reason: str) -> str:
    return f"{reason}; kept, as Claude's verdicts were in conflict or made no sense"


def unreviewed(reason: str, failure: Failure) -> str:
    return f"{reason}; not reviewed by Claude: {failure.cause}"
