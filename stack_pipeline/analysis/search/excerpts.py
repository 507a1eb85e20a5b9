"""The part of a long message that a query is about."""

import re
from itertools import pairwise

from stack_pipeline.analysis.search.literals import literal_patterns
from stack_pipeline.analysis.search.ranking import Query
from stack_pipeline.text.cleaning import prose, shorten
from stack_pipeline.text.parsing import MOST_CHARACTERS, sentence_ends


def matching_excerpt(content: str, query: Query, limit: int) -> str:
    """One line, word for word, from the sentence that has most of the query."""
    content = content[:MOST_CHARACTERS]
    own = prose(content)
    if own and own in content and query.coverage(own) >= query.coverage(content) / 2:
        content = own  # What the author wrote says more than what they pasted.
    line = " ".join(content.split())
    if len(line) <= limit:
        return line
    sentences = pairwise([0, *sentence_ends(content), len(content)])
    pieces = [piece for start, end in sentences for piece in _pieces(content[start:end], limit)]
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
