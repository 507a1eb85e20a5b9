"""Ask: an answer from the archive with its citations, or word that there is none."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from stack_pipeline.analysis.search.questions import is_about_decisions
from stack_pipeline.core.records import Message
from stack_pipeline.models.llm.answering import answer_question
from stack_pipeline.models.llm.citing import Archive
from stack_pipeline.models.llm.gateway import Gateway
from stack_pipeline.models.llm.outcomes import Failure
from stack_pipeline.services.finding.citations import (
    Footnote,
    Footnotes,
    citation_json,
    citations_of,
)
from stack_pipeline.services.finding.evidence import Evidence, Ruling, gather, with_successors
from stack_pipeline.services.finding.filters import Filters, checked_text
from stack_pipeline.services.finding.search import LONGEST_QUERY
from stack_pipeline.store.workspace import Workspace

NOT_FOUND = "Not found: the archive does not seem to say anything about that."
_OVERVIEW = re.compile(
    r"\b(?:what happened(?! (?:to|with))|what did i miss|what's new|open questions|unanswered"
    r"|action items|to-?dos?|working on)\b",
    re.IGNORECASE,
)
_TRY_THE_DIGEST = "For news, actions and open questions: `stacks digest --since 7d --for NAME`."
_PASSAGES_QUOTED = 3
_REPLIES_QUOTED = 2
_DECISIONS_QUOTED = 3
_LATEST_QUOTED = 5
_NEARLY_AS_LIKELY = 2.0  # in log odds
_DECISION_FITS = 0.75  # of the best message's coverage

Quote = tuple[str, Message, str]  # a label, the message, and the words to quote


@dataclass(frozen=True)
class Answer:
    found: bool
    text: str
    citations: tuple[Footnote, ...] = ()
    cost_usd: float = 0.0
    note: str = ""  # what went wrong on the way, or where else to look


def ask(workspace: Workspace, question: str, filters: Filters | None = None) -> Answer:
    """Offline the answer is made of quotations. With the Claude engine, Claude writes it."""
    question = checked_text(question, "question", LONGEST_QUERY)
    evidence = gather(workspace, question, filters or Filters())
    footnotes = Footnotes(workspace.settings.zone)
    if not workspace.settings.llm_writes or not (sources := evidence.sources()):
        answer = _answer(workspace, _quoted(evidence, footnotes), footnotes)
        is_for_digest = not answer.found and _OVERVIEW.search(question)
        return replace(answer, note=_TRY_THE_DIGEST) if is_for_digest else answer
    gateway = Gateway(workspace)
    claims = answer_question(gateway, question, Archive(sources, workspace.settings))
    if isinstance(claims, Failure):
        text = _quoted(evidence, footnotes)
        note = f"Claude gave no answer ({claims.cause}), so this one was made offline."
    else:
        text = " ".join(f"{claim.text} {footnotes.mark(*claim.messages)}" for claim in claims)
        note = ""
    return replace(_answer(workspace, text, footnotes), cost_usd=gateway.usage.cost_usd, note=note)


def answer_json(answer: Answer) -> dict[str, Any]:
    return {
        "found": answer.found,
        "answer": answer.text,
        "message_ids": [citation.message.id for citation in answer.citations],
        "citations": list(map(citation_json, answer.citations)),
        "cost_usd": answer.cost_usd,
    }


def _answer(workspace: Workspace, text: str, footnotes: Footnotes) -> Answer:
    if not text:
        return Answer(False, NOT_FOUND)
    with workspace.database.read() as connection:
        return Answer(True, text, citations_of(connection, footnotes.keys))


def _quoted(evidence: Evidence, footnotes: Footnotes) -> str:
    if not evidence.query.words:  # With no subject, it can only be "What did we decide?"
        latest = evidence.rulings[:_LATEST_QUOTED]
        return "\n".join(f"Decision – {footnotes.quote(one.message, one.text)}" for one in latest)
    if not evidence.passages or evidence.passages[0].odds < 0:
        return ""
    decisions, lines = _decisions(evidence), []
    for label, message, text in (*_labelled(decisions), *_passages(evidence, decisions)):
        if message.key not in footnotes.keys:
            lines.append(label + footnotes.quote(message, text))
    return "\n".join(lines)


def _likely(evidence: Evidence) -> list[Message]:
    least = max(0, evidence.passages[0].odds - _NEARLY_AS_LIKELY)
    return [passage.best.message for passage in evidence.passages if passage.odds >= least]


def _decisions(evidence: Evidence) -> list[Ruling]:
    """Those that fit the question about as well as any message does, the latest first."""
    best, quoted = evidence.passages[0], _likely(evidence)[:_PASSAGES_QUOTED]
    enough = _DECISION_FITS * best.signals["in_message"]
    # A decision is often terse, and leaves the subject to the transcript before it.
    home = best.best.stack_id if is_about_decisions(evidence.query.text) else None
    fitting = [
        ruling
        for ruling in evidence.rulings
        if ruling.message in quoted
        or ruling.coverage >= enough / (3 if ruling.stack_id == home else 1)
    ]
    return with_successors(fitting[:_DECISIONS_QUOTED], evidence.rulings)


def _labelled(decisions: Sequence[Ruling]) -> Iterator[Quote]:
    for place, ruling in enumerate(decisions):
        label = "Latest decision" if decisions[1:] else "Decision"
        label = "Superseded" if ruling.superseded_by else "Earlier decision" if place else label
        yield f"{label} – ", ruling.message, ruling.text


def _passages(evidence: Evidence, decisions: Sequence[Ruling]) -> Iterator[Quote]:
    likely = _likely(evidence)
    latest = max(likely, key=lambda message: message.created_at)
    for place, message in enumerate([*likely[:_PASSAGES_QUOTED], latest]):
        is_overtaken = decisions and message.created_at < decisions[0].message.created_at
        yield "Earlier – " if is_overtaken else "", message, evidence.quotable(message)
        # The message most like a question is often that same question, and the answer follows it.
        if (place == 0 and not decisions) or "?" in message.content:
            replies = [r for r in evidence.replies[message.key] if r.author != message.author]
            for reply in replies[: 1 if place else _REPLIES_QUOTED]:
                yield "  ↳ ", reply, evidence.quotable(reply)
        is_asked = place == 0 and not decisions and "?" in message.content
        if is_asked and (later := _taken_up(evidence, message)):
            yield "Later – ", later, evidence.quotable(later)


def _taken_up(evidence: Evidence, asked: Message) -> Message | None:
    """An answer can come days after the replies, and then it has to name the subject again."""
    stack = next(one.stack_id for one in evidence.found.ranked if one.message == asked)
    later = (
        one.message
        for one in evidence.found.ranked
        if one.stack_id == stack and one.match.words and one.message.created_at > asked.created_at
    )
    return next((one for one in later if "?" not in one.content), None)
