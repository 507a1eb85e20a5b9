"""Ask: an answer from the archive with its citations, or word that there is none."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

from stack_pipeline.llm.gateway import Gateway
from stack_pipeline.llm.outcomes import Failure
from stack_pipeline.llm.statements import removal_note
from stack_pipeline.llm.tasks.ask import write_answer
from stack_pipeline.llm.tasks.research import OnStep, Researcher, unwatched
from stack_pipeline.services.finding.answering import find_answer
from stack_pipeline.services.finding.citations import (
    Footnote,
    Footnotes,
    citation_json,
    load_citations,
)
from stack_pipeline.services.finding.filters import Filters, checked_text
from stack_pipeline.services.finding.lookups import Lookups
from stack_pipeline.services.finding.opening import build_opening
from stack_pipeline.services.finding.overviews import answer_overview
from stack_pipeline.services.finding.quoted_answer import Status, quoted_answer
from stack_pipeline.services.finding.search import LONGEST_QUERY
from stack_pipeline.services.finding.threads import Asked, parse_thread, thread_token
from stack_pipeline.services.finding.withheld import names_withheld, withheld_passages
from stack_pipeline.services.finding.written_answer import written_answer
from stack_pipeline.store.queries.stacks import stack_count
from stack_pipeline.store.sharing import seen_by
from stack_pipeline.store.workspace import Workspace

_QUOTED = "This is quoted, as it rests on a private conversation, which the model is not sent."
_PRIVATE = "From a private conversation, which the model is not sent:"
_ALONE = "Quotations answer each question by itself, without the earlier ones."


@dataclass(frozen=True)
class Answer:
    status: Status
    text: str
    citations: tuple[Footnote, ...] = ()  # with no answer: the open question, or what comes closest
    cost_usd: float = 0.0
    note: str = ""  # what went wrong on the way, or where else to look
    searched: tuple[str, ...] = ()  # by a writer
    rounds: int = 0  # of its research
    thread: str = ""  # to give as `after` with a follow-up question

    @property
    def found(self) -> bool:
        return self.status == "answered"


def ask(
    workspace: Workspace,
    question: str,
    filters: Filters | None = None,
    reader: str | None = None,
    mark_of: str | None = None,
    after: str = "",
    on_step: OnStep = unwatched,
) -> Answer:
    """Answer a question with quotations or, if a writer is set, from the model's research.

    `reader` is who "I" is in "What are my actions?". What they missed goes by the read mark of
    `mark_of`, as in a digest. `after` is the `thread` of the answer that this question follows up.
    """
    question, filters = checked_text(question, "question", LONGEST_QUERY), filters or Filters()
    earlier, footnotes = parse_thread(after), Footnotes(workspace.settings.zone)

    offline = cache(partial(find_answer, workspace, question, filters))

    def quoted(note: str = "") -> Answer:
        outcome = offline()
        notes = filter(None, (note, outcome.note, _ALONE * bool(earlier)))
        return Answer(*quoted_answer(outcome, footnotes), note=" ".join(notes))

    writes = workspace.settings.llm_writes
    # In a thread, "What was decided?" has a subject, though it names none.
    if not (writes and earlier) and (
        listed := answer_overview(workspace, question, filters, footnotes, reader, mark_of)
    ):
        answer = Answer("answered" if footnotes.keys else "not_found", listed[0], note=listed[1])
    elif not writes:
        answer = quoted()
    elif names_withheld(workspace, view := seen_by(workspace, "model"), filters) or (
        (withheld := withheld_passages(view, offline)) and offline().verdict.is_answered
    ):
        answer = quoted(_QUOTED)
    elif _is_empty(view):
        answer = quoted()
    else:
        answer = _researched(view, question, filters, earlier, footnotes, quoted, on_step)
        # If the model failed, the offline answer has quoted them already.
        if unquoted := [one for one in withheld if one.key not in footnotes.keys]:
            lines = (footnotes.quote(one, offline().evidence.quotable(one)) for one in unquoted)
            answer = replace(answer, text="\n- ".join([f"{answer.text}\n\n{_PRIVATE}", *lines]))
    with workspace.database.read() as connection:
        citations = load_citations(connection, footnotes.keys)
    thread = thread_token(earlier, question, footnotes.keys)
    return replace(answer, citations=citations, thread=thread)


def _researched(
    view: Workspace,
    question: str,
    filters: Filters,
    earlier: Sequence[Asked],
    footnotes: Footnotes,
    fall_back: Callable[[str], Answer],
    on_step: OnStep,
) -> Answer:
    """Return the writer's answer, or else what `fall_back` makes with a note on the failure."""
    gateway, lookups = Gateway(view), Lookups(view, filters, on_step)
    researcher = Researcher(gateway, lookups, on_step)
    opening, period = build_opening(view, lookups, question, filters, earlier)
    written = write_answer(researcher, opening, question, [one.question for one in earlier])
    if isinstance(written, Failure):
        note = f"The model gave no answer ({written.cause}), so this one was made offline."
        answer = fall_back(note)
    else:
        text = written_answer(written, lookups.searched, footnotes, view.settings.zone)
        text += f"\n\nThe question's period is taken to be {period}." * bool(period)
        status: Status = "answered" if written.found else "not_found"
        answer = Answer(status, text, note=removal_note(written.removed))
    searched, cost_usd = tuple(lookups.searched), gateway.usage.cost_usd
    return replace(answer, cost_usd=cost_usd, searched=searched, rounds=researcher.rounds)


def _is_empty(view: Workspace) -> bool:
    with view.database.read() as connection:
        return not stack_count(connection)


def answer_json(answer: Answer) -> dict[str, Any]:
    return {
        "found": answer.found,
        "status": answer.status,
        "answer": answer.text,
        "message_ids": [citation.message.id for citation in answer.citations],
        "citations": list(map(citation_json, answer.citations)),
        "cost_usd": answer.cost_usd,
        "note": answer.note,
        "searched": list(answer.searched),
        "rounds": answer.rounds,
        "thread": answer.thread,
    }
