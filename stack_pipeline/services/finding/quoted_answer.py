"""The offline answer: quotations, with the one that holds the answer first."""

from typing import Literal

from stack_pipeline.analysis.search.answers import (
    ScoredCandidate,
    likely_answers,
    unanswered_question,
)
from stack_pipeline.core.records import Message
from stack_pipeline.services.finding.citations import Footnotes
from stack_pipeline.services.finding.evidence import Evidence
from stack_pipeline.text.cleaning import shorten

Status = Literal["answered", "unanswered", "not_found"]

NOT_FOUND = "Not found: the archive does not seem to say anything about that."
_ONLY_NEAR = "Not found: nothing in the archive clearly answers that. These come closest:"
_UNANSWERED = "That was asked, and the archive has no answer to it:"
_QUESTION_CHARACTERS = 160


def quoted_answer(evidence: Evidence, footnotes: Footnotes) -> tuple[Status, str]:
    def quote(message: Message) -> str:
        return footnotes.quote(message, evidence.quotable(message))

    if asked := unanswered_question(evidence.scored):
        return "unanswered", f"{_UNANSWERED}\n{quote(asked.message)}"
    best = likely_answers(evidence.scored)
    if not best or not best[0].is_on_subject:
        return "not_found", NOT_FOUND
    if not best[0].is_answer:
        near = (f"- {quote(one.message)}" for one in best if one.is_on_subject)
        return "not_found", "\n".join([_ONLY_NEAR, *near])
    lines = {message.key: label + quote(message) for label, message in _labelled(evidence, best)}
    lead, *others = lines.values()
    # Cited last, though it stands second, so that the first citations are all answers.
    asking = best[0].question if best[0].message.key == footnotes.keys[0] else None
    if asking and asking.key not in lines:
        text = shorten(evidence.quotable(asking), _QUESTION_CHARACTERS)
        others.insert(0, f"  in reply to {footnotes.quote(asking, text)}")
    return "answered", "\n".join([lead, *others])


def _labelled(evidence: Evidence, best: list[ScoredCandidate]) -> list[tuple[str, Message]]:
    """Each message once. A decision that was replaced comes after the one in force."""
    labelled: dict[int, tuple[str, Message]] = {}
    for one in best:
        decisions = evidence.decisions_among([one.message])
        for decision in (own for own in decisions if own.is_sure):
            label = "Latest decision" if decisions[1:] else "Decision"
            is_replaced = decision.closed_by and decision is not decisions[0]
            pair = f"{'Superseded' if is_replaced else label} – ", decision.message
            labelled.setdefault(decision.message.key, pair)
        lead = next(iter(labelled.values()), None)
        when = lead and ("Earlier" if one.message.created_at < lead[1].created_at else "Later")
        labelled.setdefault(one.message.key, (f"{when} – " if when else "", one.message))
    return list(labelled.values())
