"""A candidate answer as the reader is shown it."""

from stack_pipeline.analysis.search.answer_features import Candidate
from stack_pipeline.analysis.search.excerpts import matching_excerpt
from stack_pipeline.analysis.search.ranking import Query
from stack_pipeline.core.records import Message
from stack_pipeline.models.reader import Passage
from stack_pipeline.text.cleaning import shorten
from stack_pipeline.text.markup import as_plain

ANSWER_CHARACTERS = 480
_PARENT_CHARACTERS = 200
_TITLE_CHARACTERS = 80


def passage_of(candidate: Candidate, query: Query) -> Passage:
    """Return the part of its message that a reply quotes, after its title and its parent."""

    def said(message: Message, limit: int) -> str:
        return f"{message.author}: {as_plain(matching_excerpt(message.content, query, limit))}"

    title = shorten(candidate.message.thread_title or candidate.ranked.title, _TITLE_CHARACTERS)
    parent = f"\n{said(candidate.parent, _PARENT_CHARACTERS)}" if candidate.parent else ""
    return Passage(title + parent, said(candidate.message, ANSWER_CHARACTERS))
