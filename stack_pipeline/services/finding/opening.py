"""Chooses what a writer is shown of the archive before it makes any lookup of its own."""

from collections.abc import Sequence

from stack_pipeline.analysis.search.questions import subject_words
from stack_pipeline.llm.tasks.research import Result
from stack_pipeline.services.finding.evidence import find_evidence
from stack_pipeline.services.finding.filters import Filters
from stack_pipeline.services.finding.lookups import Lookups
from stack_pipeline.services.finding.periods import narrow_to_period
from stack_pipeline.services.finding.search import LONGEST_QUERY
from stack_pipeline.services.finding.threads import Asked
from stack_pipeline.store.workspace import Workspace

_FEWEST_SUBJECT_WORDS = 3  # With fewer, a follow-up is searched with the questions before it.


def build_opening(
    view: Workspace, lookups: Lookups, question: str, filters: Filters, earlier: Sequence[Asked]
) -> tuple[list[Result], str]:
    """Return the first round's results, and the dates of any period that the question names."""
    opening = [lookups.recall(*one) for one in earlier]
    bare, within, period = narrow_to_period(view, question, filters)
    stands_alone = len(subject_words(bare)) >= _FEWEST_SUBJECT_WORDS
    before = [] if stands_alone else [one.question for one in earlier]
    if period:  # The model may still look outside it, as for a month's plans or figures.
        undated = (narrow_to_period(view, one, Filters()).question for one in before)
        before = list(filter(subject_words, undated))
        words = _joined(*filter(subject_words, [bare]), *before) or bare
        opening.append(lookups.in_period(words, within, period))
    query = _joined(question, *before)
    return opening + lookups.opening(query, find_evidence(view, query, filters).sources()), period


def _joined(*questions: str) -> str:
    return " ".join(questions)[:LONGEST_QUERY]
