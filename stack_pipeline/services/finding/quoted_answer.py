"""Lays out the offline answer: quotations, under words that say how far they can be trusted."""

from collections.abc import Sequence
from typing import Literal

from stack_pipeline.analysis.search.answers import ScoredCandidate
from stack_pipeline.analysis.search.excerpts import matching_excerpt
from stack_pipeline.analysis.search.passages import ANSWER_CHARACTERS
from stack_pipeline.core.records import Message
from stack_pipeline.services.finding.answering import Outcome
from stack_pipeline.services.finding.citations import Footnotes
from stack_pipeline.services.finding.evidence import Evidence

Status = Literal["answered", "unanswered", "not_found"]

_NOT_FOUND = "Not found: the archive does not seem to say anything about that."
_UNSURE = "No sure answer."
_OUTDATED = "No sure answer: the time that the chat gives has passed."
_CLOSEST = "These come closest:"
_UNANSWERED = "That was asked, and no answer was found:"
_QUESTION_CHARACTERS = 160


def quoted_answer(outcome: Outcome, footnotes: Footnotes) -> tuple[Status, str]:
    """Return the reply's status and text. The likeliest answer is the first that it cites."""
    status, lines = _reply(outcome, footnotes)
    if outcome.period:
        silence = " Nothing on this was found in it." * outcome.is_elsewhere
        lines.insert(0, f"Period: {outcome.period}.{silence}")
    return status, "\n".join(lines)


def _reply(outcome: Outcome, footnotes: Footnotes) -> tuple[Status, list[str]]:
    verdict, evidence = outcome.verdict, outcome.evidence
    words = " or ".join(f"“{word}”" for word in outcome.unmentioned)
    absence = f" The chat never mentions {words}." if words else ""
    if not (closest := verdict.closest):
        return "not_found", [_NOT_FOUND + absence]
    if verdict.is_answered:
        return "answered", _quotations(evidence, closest, footnotes)
    if asked := verdict.asked:
        lines = [_UNANSWERED, footnotes.quote(asked.message, evidence.quotable(asked.message))]
        others = [one for one in closest if one.message != asked.message and one.is_on_subject]
        near = _quotations(evidence, others[:2], footnotes, "- ")
        return "unanswered", [*lines, *([_CLOSEST] if near else []), *near]
    heading = f"{_OUTDATED if outcome.is_outdated else _UNSURE}{absence} {_CLOSEST}"
    return "not_found", [heading, *_quotations(evidence, closest, footnotes, "- ")]


def _quotations(
    evidence: Evidence, best: Sequence[ScoredCandidate], footnotes: Footnotes, bullet: str = ""
) -> list[str]:
    """Return a line for each message, and one under it for the question that it replies to."""

    def quote(message: Message, limit: int) -> str:
        return footnotes.quote(message, matching_excerpt(message.content, evidence.query, limit))

    labelled = _labelled(evidence, best, with_order=not bullet)
    footnotes.mark(*labelled)  # Before their questions, so that the first citations are answers.
    question_of = {one.message: one.question for one in best}
    lines = []
    for message, label in labelled.items():
        lines.append(bullet + label + quote(message, ANSWER_CHARACTERS))
        if (asking := question_of.get(message)) and asking.key not in footnotes.keys:
            lines.append(f"  in reply to {quote(asking, _QUESTION_CHARACTERS)}")
    return lines


def _labelled(
    evidence: Evidence, best: Sequence[ScoredCandidate], with_order: bool
) -> dict[Message, str]:
    """Each message once, with its label. A decision that was replaced follows the one in force."""
    labelled: dict[Message, str] = {}
    for one in best:
        decisions = evidence.decisions_among([one.message])
        for decision in (own for own in decisions if own.is_sure):
            label = "Latest decision" if decisions[1:] else "Decision"
            is_replaced = decision.closed_by and decision is not decisions[0]
            labelled.setdefault(decision.message, f"{'Superseded' if is_replaced else label} – ")
        lead = next(iter(labelled), None) if with_order else None
        when = lead and ("Earlier" if one.message.created_at < lead.created_at else "Later")
        labelled.setdefault(one.message, f"{when} – " if when else "")
    return labelled
