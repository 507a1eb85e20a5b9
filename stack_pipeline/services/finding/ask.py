"""Ask: an answer from the archive with its citations, or word that there is none."""

from dataclasses import dataclass
from typing import Any

from stack_pipeline.llm.citations import NumberedMessages
from stack_pipeline.llm.gateway import Gateway
from stack_pipeline.llm.outcomes import Failure
from stack_pipeline.llm.statements import removal_note
from stack_pipeline.llm.tasks.ask import write_answer
from stack_pipeline.services.finding.citations import (
    Footnote,
    Footnotes,
    citation_json,
    load_citations,
)
from stack_pipeline.services.finding.evidence import Evidence, find_evidence
from stack_pipeline.services.finding.filters import Filters, checked_text
from stack_pipeline.services.finding.overviews import answer_overview
from stack_pipeline.services.finding.quoted_answer import NOT_FOUND, Status, quoted_answer
from stack_pipeline.services.finding.search import LONGEST_QUERY
from stack_pipeline.store.archive.messages import fetch_messages
from stack_pipeline.store.sharing import seen_by
from stack_pipeline.store.workspace import Workspace

_QUOTED = "This is quoted, as it rests on a private conversation, which the model is not sent."


@dataclass(frozen=True)
class Answer:
    status: Status
    text: str
    citations: tuple[Footnote, ...] = ()  # with no answer: the open question, or what comes closest
    cost_usd: float = 0.0
    note: str = ""  # what went wrong on the way, or where else to look

    @property
    def found(self) -> bool:
        return self.status == "answered"


def ask(
    workspace: Workspace,
    question: str,
    filters: Filters | None = None,
    reader: str | None = None,
    mark_of: str | None = None,
) -> Answer:
    """Answer a question with quotations or, if a writer is set, in the model's words.

    `reader` is who "I" is in "What are my actions?". What they missed goes by the read mark of
    `mark_of`, as in a digest.
    """
    question, filters = checked_text(question, "question", LONGEST_QUERY), filters or Filters()
    footnotes = Footnotes(workspace.settings.zone)

    def answer(status: Status, text: str, note: str = "", cost_usd: float = 0) -> Answer:
        with workspace.database.read() as connection:
            return Answer(status, text, load_citations(connection, footnotes.keys), cost_usd, note)

    if listed := answer_overview(workspace, question, filters, footnotes, reader, mark_of):
        return answer("answered" if footnotes.keys else "not_found", *listed)
    evidence = find_evidence(workspace, question, filters)
    if not workspace.settings.llm_writes:
        return answer(*quoted_answer(evidence, footnotes))
    view = seen_by(workspace, "model")
    if _cites_withheld(view, evidence):
        return answer(*quoted_answer(evidence, footnotes), _QUOTED)
    if not (sources := find_evidence(view, question, filters).sources()):
        return answer(*quoted_answer(evidence, footnotes))
    gateway = Gateway(workspace)
    statements = write_answer(gateway, question, NumberedMessages(sources, workspace.settings))
    cost_usd = gateway.usage.cost_usd
    if isinstance(statements, Failure):
        note = f"The model gave no answer ({statements.cause}), so this one was made offline."
        return answer(*quoted_answer(evidence, footnotes), note, cost_usd)
    kept = [one for one in statements if not one.fault]
    text = " ".join(f"{one.text} {footnotes.mark(*one.messages)}" for one in kept)
    status: Status = "answered" if text else "not_found"
    return answer(status, text or NOT_FOUND, removal_note(statements), cost_usd)


def _cites_withheld(view: Workspace, evidence: Evidence) -> bool:
    """Return whether the offline answer is in a message that the model may not see."""
    trial = Footnotes(view.settings.zone)
    status, _ = quoted_answer(evidence, trial)
    with view.database.read() as connection:
        return status == "answered" and not fetch_messages(connection, trial.keys[:1])


def answer_json(answer: Answer) -> dict[str, Any]:
    return {
        "found": answer.found,
        "status": answer.status,
        "answer": answer.text,
        "message_ids": [citation.message.id for citation in answer.citations],
        "citations": list(map(citation_json, answer.citations)),
        "cost_usd": answer.cost_usd,
        "note": answer.note,
    }
