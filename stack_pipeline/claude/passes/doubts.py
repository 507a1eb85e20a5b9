"""Which of the local engine's decisions Claude is asked about, and how a reason records it."""

from collections.abc import Sequence

from stack_pipeline.claude.outcomes import Failure
from stack_pipeline.claude.quoting import plain_line
from stack_pipeline.settings.claude import ClaudeSettings

REVIEWED_CONFIDENCE = 0.9
_BLOCK = 100
_REASON_CHARACTERS = 120


def doubtful(confidences: Sequence[float | None], most: int, settings: ClaudeSettings) -> list[int]:
    """The positions to review, in order. None marks a decision that is not open to review.

    Taking the least sure of each hundred bounds the cost, and later messages cannot change
    the choice in an earlier hundred.
    """
    chosen: list[int] = []
    for start in range(0, len(confidences), _BLOCK):
        block = enumerate(confidences[start : start + _BLOCK], start)
        ranked = sorted((sure, position) for position, sure in block if sure is not None)
        if settings.review == "unsure":
            ranked = [each for each in ranked if each[0] < settings.unsure_below][:most]
        chosen += sorted(position for _, position in ranked)
    return chosen


def changed(verdict: str, why: str) -> str:
    why = plain_line(why, _REASON_CHARACTERS)
    return f"Claude: {verdict}" + (f" ({why})" if why else "")


def upheld(reason: str) -> str:
    return f"{reason}; Claude left it so"


def disputed(reason: str) -> str:
    return f"{reason}; kept, as Claude's verdicts were in conflict or made no sense"


def unreviewed(reason: str, failure: Failure) -> str:
    return f"{reason}; not reviewed by Claude: {failure.cause}"
