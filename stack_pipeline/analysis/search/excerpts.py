"""The part of a long message that a query is about."""

import re

from stack_pipeline.analysis.search.index import INDEXED_CHARACTERS
from stack_pipeline.analysis.search.literals import literal_patterns
from stack_pipeline.analysis.search.ranking import Query
from stack_pipeline.text.cleaning import prose, shorten

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n+")


def excerpt(content: str, query: Query, limit: int) -> str:
    """One line, word for word, from the sentence that has most of the query."""
    content = content[:INDEXED_CHARACTERS]
    own = prose(content)
    if own and own in content and query.coverage(own) >= query.coverage(content) / 2:
        content = own  # What the author wrote says more than what they pasted.
    line = " ".join(content.split())
    if len(line) <= limit:
        return line
    pieces = [piece for part in _SENTENCE_END.split(content) for piece in _pieces(part, limit)]
    patterns = literal_patterns(query.text)

    def fit(piece: str) -> float:
        return query.coverage(piece) + sum(bool(re.search(p, piece.lower())) for p in patterns)

    start = line.find(max(pieces, key=fit))
    return shorten(f"…{line[start:]}" if start > 0 else line, limit)


def _pieces(sentence: str, limit: int) -> list[str]:
    """A long sentence in parts that fit, cut between words where it has any."""
    size = limit * 2 // 3
    found = re.findall(rf"\S.{{0,{size}}}(?= |$)|\S{{1,{size}}}", " ".join(sentence.split()))
    return [piece.strip() for piece in found]
